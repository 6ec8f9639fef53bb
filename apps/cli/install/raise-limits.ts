import { lstatSync, readFileSync, realpathSync } from 'node:fs';
import { loadConfig } from '../../../libs/shared/config/load-config.ts';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { type Home, makePrivateFolder } from '../../../libs/shared/platform/home/home.ts';
import { createOnce } from '../../../libs/shared/platform/home/state-file.ts';
import { addLimits, ROOMY_LIMITS } from './add-limits.ts';
import { replaceContent } from './replace-content.ts';

export type Raised = { ok: true; note?: string } | { ok: false; note: string };

/** Writes roomier limits into the home's config, unless it sets one. Never throws: the host is installed either way. */
export function raiseLimits(home: Home): Raised {
  const limits = Object.entries(ROOMY_LIMITS)
    .map(([name, value]) => `monitors.${name} to ${value}`)
    .join(' and ');
  try {
    return write(home)
      ? { ok: true, note: `Set ${limits} in ${home.config}, for more watches at once.` }
      : { ok: true };
  } catch (error) {
    return { ok: false, note: `The config was left as it is, so this did not set ${limits}. ${errorMessage(error)}` };
  }
}

function write(home: Home): boolean {
  if (!lstatSync(home.config, { throwIfNoEntry: false })) {
    makePrivateFolder(home.folder);
    createOnce(home.config, `${JSON.stringify({ monitors: ROOMY_LIMITS }, null, 2)}\n`);
    return true;
  }

  loadConfig(home, home.config);
  const text = addLimits(readFileSync(home.config, 'utf8'));
  if (text !== undefined) replaceContent(realpathSync(home.config), text);
  return text !== undefined;
}

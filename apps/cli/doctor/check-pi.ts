import { resolve } from 'node:path';
import { z } from 'zod';
import { textOf } from '../install/adapter-files.ts';
import type { Target } from '../install/host.ts';
import type { Problem } from './finding.ts';
import { edit } from './fixes.ts';

const settingsSchema = z.object({ extensions: z.array(z.string()) });

/** `pi config` turns an extension off with an entry that names it, in the settings beside it. */
export function checkPi({ folder }: Target): Problem[] {
  const file = resolve(folder, '../../settings.json');
  const entry = extensionsIn(textOf(file)).find((text) => /^[-!](?:.*\/)?wakeful\/index\.js$/.test(text));
  return entry ? [{ text: `The extension is turned off by "${entry}" in ${file}.`, fix: edit(file) }] : [];
}

function extensionsIn(json = ''): string[] {
  try {
    return settingsSchema.parse(JSON.parse(json.replace(/^\ufeff/, ''))).extensions;
  } catch {
    // pi goes on without settings that it cannot read.
    return [];
  }
}

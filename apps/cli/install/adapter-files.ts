import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unless } from '../../../libs/shared/platform/errors/system-error.ts';
import { type Host, type Target, WRITTEN_BY } from './host.ts';
import { LAUNCHER, launcherScript } from './launcher.ts';
import type { Runtime } from './runtime.ts';

// The files hold this computer's paths, and no token. This one keeps them out of git, and marks the folder as ours.
const MARK = { name: '.gitignore', text: `# ${WRITTEN_BY}, for this computer alone.\n*\n` };

/** The text of each file that `install` writes, by its absolute path. The mark comes first. */
export function adapterFiles(host: Host, target: Target, runtime: Runtime): Map<string, string> {
  const own = { [MARK.name]: MARK.text, [LAUNCHER]: launcherScript(target, runtime), ...host.files(target) };
  const files = new Map(Object.entries(own).map(([name, content]) => [join(target.folder, name), asText(content)]));

  const outside = host.outsideFile?.(target);
  return outside ? files.set(outside.path, outside.text) : files;
}

export function asText(content: string | object): string {
  return typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`;
}

/** The path of a folder or file that is in the adapter's place, and that `install` did not write. */
export function foreignPath(host: Host, target: Target): string | undefined {
  if (existsSync(target.folder) && textOf(join(target.folder, MARK.name)) !== MARK.text) return target.folder;

  const outside = host.outsideFile?.(target).path;
  return outside && existsSync(outside) && !textOf(outside)?.includes(WRITTEN_BY) ? outside : undefined;
}

export function textOf(path: string): string | undefined {
  return unless(['ENOENT', 'ENOTDIR', 'EISDIR'], () => readFileSync(path, 'utf8'));
}

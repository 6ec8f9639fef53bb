import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { configFolder } from './folders.ts';
import { realPathOf } from './paths.ts';
import { pluginFiles } from './plugin.ts';

const HOOKS = 'hooks/hooks.json';
// These only say how Wakeful is started, and that has worked.
const IGNORED = ['command', 'args', 'SessionStart'];

/** An upgrade in place changes the server, and leaves the hooks that an earlier version wrote. */
export function hasOtherHooks(plugin: string): boolean {
  const parse = (json: string): unknown =>
    JSON.parse(json, (key, value) => (IGNORED.includes(key) ? undefined : value));
  try {
    const own = JSON.stringify(pluginFiles([], '')[HOOKS]);
    return !isDeepStrictEqual(parse(readFileSync(join(plugin, HOOKS), 'utf8')), parse(own));
  } catch {
    return true;
  }
}

export function outdatedNotice(plugin: string | undefined = process.env.CLAUDE_PLUGIN_ROOT): string | undefined {
  if (!plugin || !hasOtherHooks(plugin)) return undefined;

  const isUsers = realPathOf(dirname(plugin)) === realPathOf(join(configFolder(), 'skills'));
  return (
    "Wakeful's hooks are those of another version, so its monitors may not see or stop everything. " +
    `Run "wakeful install claude-code${isUsers ? '' : ' --project'}", and start the session again.`
  );
}

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { type Folders, MANAGED_FOLDER } from './folders.ts';
import { isInline } from './launch.ts';
import { isFile } from './paths.ts';
import { checkoutOf, mainCheckoutOf } from './repository.ts';

const rules = z.array(z.string()).optional();
const hooks = z.array(z.object({ matcher: z.string().optional() })).optional();
const settingsSchema = z.object({
  permissions: z.looseObject({ deny: rules, ask: rules }).optional(),
  sandbox: z.looseObject({ enabled: z.boolean().optional() }).optional(),
  hooks: z.object({ PreToolUse: hooks, ConfigChange: hooks }).optional(),
  disableAllHooks: z.unknown().optional(),
  allowManagedHooksOnly: z.unknown().optional(),
  allowManagedPermissionRulesOnly: z.unknown().optional(),
  env: z.looseObject({}).optional(),
  policyHelper: z.unknown().optional(),
  policyHelpers: z.unknown().optional(),
  wslInheritsWindowsSettings: z.unknown().optional(),
  enabledPlugins: z.record(z.string(), z.unknown()).optional().catch(undefined),
});

export type Settings = z.output<typeof settingsSchema>;

/** The settings files that there are now, of these sources and of the managed ones. */
export function settingsFiles(sources: string[], { configs, projects }: Folders): string[] {
  const own = {
    user: [...configs].map((folder) => join(folder, 'settings.json')),
    project: [...projects].map((folder) => join(folder, '.claude/settings.json')),
    // In a git repository it is kept at the top of the main checkout, wherever Claude Code was started.
    local: [...projects]
      .flatMap((folder) => [folder, checkoutOf(folder), mainCheckoutOf(folder)])
      .map((folder) => join(folder, '.claude/settings.local.json')),
  };
  const dropIns = join(MANAGED_FOLDER, 'managed-settings.d');

  const paths = [
    ...Object.entries(own).flatMap(([source, paths]) => (sources.includes(source) ? paths : [])),
    join(MANAGED_FOLDER, 'managed-settings.json'),
    ...(existsSync(dropIns) ? readdirSync(dropIns) : [])
      .filter((name) => name.endsWith('.json') && !name.startsWith('.'))
      .map((name) => join(dropIns, name)),
    ...[...configs].map((folder) => join(folder, 'remote-settings.json')),
  ];
  return [...new Set(paths)].filter((path) => existsSync(path));
}

/** Throws if it is unreadable. */
export function readSettingsFile(path: string): Settings {
  return parse(path, () => textOf(path));
}

/** The same for the value of `--settings`. */
export function readGivenSettings(given: string, startFolder: string): Settings {
  return parse(isInline(given) ? '--settings' : given, () => givenText(given, startFolder));
}

/** The JSON that a flag gives, by itself or in a file. */
export function givenText(given: string, startFolder: string): string {
  if (isInline(given)) return given;

  // Claude Code has emptied a pipe already, and /dev/stdin here is another stream.
  const path = resolve(startFolder, given);
  if (!isFile(path)) throw new Error(`${path} is not a file`);
  return textOf(path);
}

/** Without a byte order mark. */
function textOf(path: string): string {
  return new TextDecoder().decode(readFileSync(path));
}

function parse(name: string, read: () => string): Settings {
  try {
    return settingsSchema.parse(JSON.parse(read().trim() || '{}'));
  } catch (cause) {
    throw new Error(`${name} cannot be read as settings`, { cause });
  }
}

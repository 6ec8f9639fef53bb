import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import type { Launch } from './launch.ts';

const MANAGED_FOLDER = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

const rules = z.array(z.string()).optional();
const settingsSchema = z.object({
  permissions: z.object({ deny: rules, ask: rules }).optional(),
  sandbox: z.object({ enabled: z.boolean().optional() }).optional(),
  hooks: z.object({ PreToolUse: z.array(z.object({ matcher: z.string().optional() })).optional() }).optional(),
});

export type Settings = z.output<typeof settingsSchema>;

export function configFolder(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'));
}

/** Every layer of Claude Code's settings that is on this computer, the weakest first. Throws if one is unreadable. */
export function readSettings(launch: Launch, project: string): Settings[] {
  const own = {
    user: [join(configFolder(), 'settings.json')],
    project: [join(project, '.claude/settings.json')],
    // In a git repository it is kept at the top, wherever Claude Code was started.
    local: [project, repositoryOf(project)].map((folder) => join(folder, '.claude/settings.local.json')),
  };
  const dropIns = join(MANAGED_FOLDER, 'managed-settings.d');

  const layers = [
    ...Object.entries(own)
      .flatMap(([source, paths]) => (launch.sources.includes(source) ? paths : []))
      .filter((path) => existsSync(path)),
    ...launch.settings.map((given) => (isInline(given) ? given : resolve(project, given))),
    ...[
      join(MANAGED_FOLDER, 'managed-settings.json'),
      ...(existsSync(dropIns)
        ? readdirSync(dropIns)
            .sort()
            .map((name) => join(dropIns, name))
        : []),
      join(configFolder(), 'remote-settings.json'),
    ].filter((path) => path.endsWith('.json') && existsSync(path)),
  ];
  return layers.map(read);
}

function isInline(given: string): boolean {
  return given.trimStart().startsWith('{');
}

function read(layer: string): Settings {
  try {
    const text = isInline(layer) ? layer : new TextDecoder().decode(readFileSync(layer));
    return settingsSchema.parse(JSON.parse(text.trim() || '{}'));
  } catch (cause) {
    throw new Error(`${isInline(layer) ? '--settings' : layer} cannot be read as settings`, { cause });
  }
}

function repositoryOf(project: string): string {
  for (let folder = project; folder !== resolve(folder, '..'); folder = resolve(folder, '..')) {
    if (existsSync(join(folder, '.git'))) return folder;
  }
  return project;
}

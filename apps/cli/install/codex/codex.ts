import { createHash } from 'node:crypto';
import { basename, join, resolve } from 'node:path';
import { codexHome } from '../../../../libs/hosts/codex/launch.ts';
import { pluginFiles } from '../../../../libs/hosts/codex/plugin.ts';
import { errorCode } from '../../../../libs/shared/platform/errors/system-error.ts';
import { textOf } from '../adapter-files.ts';
import type { ConfigEdit, Host, Target } from '../host.ts';
import { changeConfig, parsing, removeIfEmpty } from './config-file.ts';
import { hooksOf, runs, trustTableOf } from './hook-trust.ts';
import { SERVE_SCRIPT, serveScript } from './serve-script.ts';
import { type IsOurs, readToml, withoutTables, withTables } from './toml-tables.ts';

// Codex loads a plugin from plugins/cache/<marketplace>/<name>/<version> in its own folder, wherever a config enables
// it. So a project's adapter is kept there too, under a marketplace of its own.
const PLUGIN_ROOT = 'wakeful/local';
const HASH_CHARS = 8;
const LIMITS =
  'Watches need the terminal UI on its shared daemon. Codex asks no gate about a web search, or about text that the ' +
  'agent types to a running command.';

const pluginIdOf = ({ folder }: Target): string => `wakeful@${basename(folder)}`;
const userConfig = (): string => join(codexHome(), 'config.toml');
const configOf = ({ forProject }: Target): string => (forProject ? resolve('.codex/config.toml') : userConfig());

/** The plugin's own table, and those under it, such as the user's "always allow". */
function isPluginTable(id: string): IsOurs {
  return ([first, second]) => first === 'plugins' && second === id;
}

function isTrustTable(id: string): IsOurs {
  return ([first, second, key]) => first === 'hooks' && second === 'state' && String(key).startsWith(`${id}:`);
}

function isEnabledIn(text: string, id: string): boolean {
  return Object(Object(readToml(text).plugins)[id]).enabled === true;
}

/** What is saved is the files and folders that the edit made. */
const config: ConfigEdit<string[]> = {
  async edit(target, made = []) {
    const id = pluginIdOf(target);
    const isOwnTable: IsOurs = (path) => isPluginTable(id)(path) && path.length === 2;
    const enabling = changeConfig(configOf(target), (text) =>
      isEnabledIn(text, id)
        ? text
        : withTables(withoutTables(text, isOwnTable), [{ path: ['plugins', id], values: { enabled: true } }]),
    );

    // Only Codex knows the hashes. Where it cannot be asked, it has the user review the hooks at its next start.
    const hooks = await hooksOf(id);
    if (hooks instanceof Error || hooks.every(runs)) return [...made, ...enabling];

    const trust = hooks.map(trustTableOf);
    const trusting = changeConfig(userConfig(), (text) => withTables(withoutTables(text, isTrustTable(id)), trust));
    return [...made, ...enabling, ...trusting];
  },

  undo(target, made = []) {
    const id = pluginIdOf(target);
    for (const path of new Set([configOf(target), userConfig()])) {
      changeConfig(path, (text) => withoutTables(withoutTables(text, isTrustTable(id)), isPluginTable(id)));
    }
    removeIfEmpty(made);
  },

  check(target) {
    const path = configOf(target);
    const isEnabled = parsing(path, () => isEnabledIn(textOf(path) ?? '', pluginIdOf(target)));
    return isEnabled ? undefined : `${path} does not enable its plugin.`;
  },
};

/** Why its hooks will not run, if they will not. */
async function hookProblem(target: Target): Promise<string | undefined> {
  const hooks = await hooksOf(pluginIdOf(target));
  if (hooks instanceof Error) {
    const cause = errorCode(hooks) === 'ENOENT' ? 'There is no codex on PATH.' : hooks.message;
    return `Codex runs no hook until it trusts it, and could not be asked whether it does. ${cause}`;
  }
  if (hooks.length === 0) {
    const cause = target.forProject ? 'it does not trust this folder yet, or ' : '';
    return `Codex loads none of its hooks: ${cause}its config turns hooks or plugins off. Change that first.`;
  }
  return hooks.every(runs) ? undefined : 'Codex does not trust its hooks, or has some turned off.';
}

export const codex: Host = {
  name: 'Codex',

  folder(forProject) {
    const project = createHash('sha256').update(process.cwd()).digest('hex').slice(0, HASH_CHARS);
    return join(codexHome(), 'plugins/cache', forProject ? `wakeful-${project}` : 'wakeful');
  },

  files(target) {
    const id = pluginIdOf(target);
    const files = Object.entries(pluginFiles(id, ['/bin/sh', join(target.folder, SERVE_SCRIPT)]));
    return {
      [SERVE_SCRIPT]: serveScript(target, id, configOf(target)),
      ...Object.fromEntries(files.map(([path, content]) => [join(PLUGIN_ROOT, path), content])),
    };
  },

  config,

  async check(target) {
    const problem = await hookProblem(target);
    return problem ? [{ text: `${problem} Until then, nothing guards its sessions.`, fix: target.installCommand }] : [];
  },

  async advice(target) {
    const problem = await hookProblem(target);
    return problem
      ? `Nothing is guarded yet. ${problem} Then run this again, or trust the hooks when Codex starts.`
      : `Enabled it in ${configOf(target)}, and marked its hooks as trusted in ${userConfig()}.\n${LIMITS}`;
  },
};

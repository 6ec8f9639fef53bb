import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Host, WRITTEN_BY } from './host.ts';
import { LOADER, loaderSource } from './loader.ts';

const PLUGIN = `// ${WRITTEN_BY}, for this computer alone.
import { isMainThread } from 'node:worker_threads';

export default async (input) => {
  // A clone of the project has this file, if it was committed, and never the folder.
  const loader = await import('./wakeful/${LOADER}').catch(() => undefined);
  if (!loader) return {};

  const { adapter, node, problem } = await loader.load('libs/hosts/opencode/index.js');
  if (adapter) return adapter.plugin(input, { node });

  return {
    async 'chat.message'() {
      // Installed for both the user and the project, the other copy may have loaded.
      if (globalThis.wakefulOpencodeClients?.has(input.client)) return;
      if (isMainThread) console.error(problem);
      await input.client.tui.showToast({ body: { message: problem, variant: 'error', duration: 15000 } });
    },
  };
};
`;

function configFolder(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'opencode');
}

export const opencode: Host = {
  name: 'opencode',
  trustsEveryFolder: true,
  folder: (forProject) => resolve(forProject ? '.opencode' : configFolder(), 'plugins/wakeful'),
  files: (target) => ({ [LOADER]: loaderSource(target) }),
  // opencode loads each file in `plugins`, and no folder.
  outsideFile: ({ folder }) => ({ path: `${folder}.js`, text: PLUGIN }),
  advice: () =>
    'Before it loads any plugin, opencode fetches a package of its own, once. ' +
    'With no network, start it with npm_config_offline=true, or it waits for that to fail.',
  check: () =>
    /^(?:1|true)$/i.test(process.env.OPENCODE_PURE ?? '')
      ? [{ text: 'OPENCODE_PURE is set, so opencode loads no plugin.', fix: 'unset OPENCODE_PURE' }]
      : [],
};

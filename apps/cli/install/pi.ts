import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Host } from './host.ts';
import { LOADER, loaderSource } from './loader.ts';

const INDEX = `import { load } from './${LOADER}';

export default async (pi) => {
  const { adapter, node, problem } = await load('libs/hosts/pi/index.js');
  if (adapter) return adapter.extend(pi, { node });

  pi.on('session_start', (_event, { hasUI, ui }) => {
    // Installed for both the user and the project, the other copy may have loaded.
    if (globalThis.wakefulPiSessions) return;
    if (!hasUI) return console.error(problem);

    ui.notify(problem, 'error');
    ui.setStatus('wakeful', 'Wakeful is not guarding');
  });
};
`;

export const pi: Host = {
  name: 'pi',
  folder(forProject) {
    const own = process.env.PI_CODING_AGENT_DIR?.replace(/^~(?=\/|$)/, homedir()) || join(homedir(), '.pi/agent');
    return resolve(forProject ? '.pi' : own, 'extensions/wakeful');
  },
  files: (target) => ({ 'index.js': INDEX, [LOADER]: loaderSource(target) }),
  check: async (target) => (await import('../doctor/check-pi.ts')).checkPi(target),
};

import { type Target, WRITTEN_BY } from './host.ts';
import { LAUNCHER, launcherCommand, notGuarding } from './launcher.ts';

export const LOADER = 'load.mjs';

const FIND_TIMEOUT_MS = 20_000;

/**
 * For a host that imports its adapter: a module, beside the launcher, that exports `load(entry)`. `entry` is a path in
 * dist. It never throws, and gives `{ adapter, node }`, or `{ problem }` to show to the user. `node` is a real Node,
 * even in a host that runs on Bun.
 */
export function loaderSource(target: Target): string {
  const [shell, ...flags] = launcherCommand(target.folder).slice(0, -1);

  return `// ${WRITTEN_BY}. Imports the adapter from wherever Wakeful is now.
import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const BROKEN = ${JSON.stringify(notGuarding(target, 'Its adapter does not load. Install Wakeful afresh'))};

export async function load(entry) {
  try {
    const launcher = fileURLToPath(new URL('${LAUNCHER}', import.meta.url));
    const args = [...${JSON.stringify(flags)}, launcher, '--find'];
    const found = spawnSync('${shell}', args, { encoding: 'utf8', timeout: ${FIND_TIMEOUT_MS} });
    if (found.status === 1) return { problem: found.stderr.trim() };
    if (found.status !== 0) throw found.error ?? new Error(found.stderr.trim());

    const [node, main] = found.stdout.split('\\n');
    return { adapter: await import(resolve(main, '../../..', entry)), node };
  } catch (error) {
    return { problem: \`\${BROKEN} (\${error.message})\` };
  }
}
`;
}

import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import type { SandboxRules } from '../../../libs/shared/contract/conversations.ts';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { spawnConfined } from '../../watcher-worker/sandbox/bubblewrap.ts';
import { planSandbox } from '../../watcher-worker/sandbox/plan-sandbox.ts';
import { type Finding, fault, note, ok } from './finding.ts';
import { edit, installPackage } from './fixes.ts';
import type { Situation } from './situation.ts';

export async function checkSandbox({ config, configFile, home, isElsewhere }: Situation): Promise<Finding[]> {
  if (isElsewhere) return [note('Watches run where the service at WAKEFUL_URL has its watchers.')];

  try {
    // A home that is not made yet has nothing to hide.
    await tryCommand(config.sandbox ?? {}, existsSync(home.folder) ? home.folder : '/dev/shm');
    return [ok(config.sandbox ? "A command ran in the config's sandbox." : 'It works here. The config asks for none.')];
  } catch (error) {
    const cause = errorMessage(error).replace(' Nothing was run.', '');
    const install = cause.includes('needs bubblewrap') ? installPackage('bwrap') : undefined;
    return config.sandbox
      ? [fault(`No watch can start. ${cause}`, install ?? edit(configFile))]
      : [note(`The config asks for none, and none could be had. ${cause}`, install)];
  }
}

async function tryCommand(rules: SandboxRules, home: string): Promise<void> {
  const confinement = await planSandbox([rules], undefined, home);
  if (!confinement) return;

  const { child, untilReady } = await spawnConfined(confinement, {
    cwd: '/',
    env: {},
    stdio: ['pipe', 'pipe', 'pipe'],
    program: (first) => ['/bin/bash', '--noprofile', '--norc', '-c', `${first}:`],
  });
  await Promise.all([once(child, 'exit'), untilReady(child.stderr as Readable)]);
}

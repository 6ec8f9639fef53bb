import { whyNoSandbox } from '../../watcher-worker/sandbox/check-sandbox.ts';
import { type Finding, fault, note, ok } from './finding.ts';
import { edit, installPackage } from './fixes.ts';
import type { Situation } from './situation.ts';

export async function checkSandbox({ config, configFile, home, isElsewhere }: Situation): Promise<Finding[]> {
  if (isElsewhere) return [note('Watches run where the service at WAKEFUL_URL has its watchers.')];

  const cause = await whyNoSandbox(home.folder, config.sandbox);
  if (!cause) {
    return [ok(config.sandbox ? "A command ran in the config's sandbox." : 'It works here. The config asks for none.')];
  }
  return config.sandbox
    ? [fault(`No watch can start. ${cause}`, fixForSandbox(cause) ?? edit(configFile))]
    : [note(`The config asks for none, and none could be had. ${cause}`, fixForSandbox(cause))];
}

/** Undefined where no command gives this computer a sandbox. */
export function fixForSandbox(cause: string): string | undefined {
  if (cause.includes('needs bubblewrap')) return installPackage('bwrap');

  const setting = ['user.max_user_namespaces=16384', 'kernel.unprivileged_userns_clone=1'].find((one) =>
    cause.includes(`sysctl ${one.split('=')[0]}`),
  );
  return setting && `sudo sysctl ${setting}`;
}

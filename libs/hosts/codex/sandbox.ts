import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import type { ToolCall } from '../core/index.ts';
import type { ShellSettings } from './shell-settings.ts';

const STATE = 'codex/sandbox-state';
const LAUNCHER = 'codex/sandbox-launcher';
const KNOWN_PROFILES = ['managed', 'disabled'];

/** With this, Codex sends the limits of the calling agent's shell along with every call. */
export const SANDBOX_CAPABILITY = { [STATE]: {} };

const metaSchema = z.object({
  [STATE]: z.looseObject({ permissionProfile: z.looseObject({ type: z.string() }), sandboxCwd: z.url() }),
  [LAUNCHER]: z.object({ codexExecutable: z.string() }),
});

export interface Sandbox {
  /** The path of Codex's own program. */
  codex: string;
  state: z.output<typeof metaSchema>[typeof STATE];
}

/** Reads the `_meta` of a call. */
export function readSandbox(meta: unknown): Sandbox {
  const { data } = metaSchema.safeParse(meta);
  if (!data) throw new Error('Codex did not say what sandbox its shell has, so nothing was run. Upgrade Codex.');
  return { codex: data[LAUNCHER].codexExecutable, state: data[STATE] };
}

/** Where a watch runs, and under what. Throws if it could not be kept to the limits of the agent's shell. */
export function placeOfWatch(
  { codex, state }: Sandbox,
  settings: ShellSettings,
): Pick<ToolCall, 'workdir' | 'sandbox'> {
  const { type } = state.permissionProfile;
  if (!KNOWN_PROFILES.includes(type)) {
    throw new Error(`Codex's shell is confined from outside (${type}), and a watch might not be, so nothing was run.`);
  }

  const workdir = fileURLToPath(state.sandboxCwd);
  if (type === 'disabled' && !settings.hasEnvironmentPolicy && !settings.hasNetworkProxy) return { workdir };

  const wrapper = [
    // It reads a project's config by its own folder, which the model must not choose.
    ...['/bin/sh', '-c', 'cd -- "$0" && exec "$@"', workdir],
    ...[codex, 'sandbox'],
    // That helper goes with the daemon, which a durable watch outlives. With none, it makes its own.
    ...['--sandbox-state-json', JSON.stringify({ ...state, codexLinuxSandboxExe: null })],
    // The proxy that keeps the shell to its allowed domains belongs to the session.
    ...(settings.hasNetworkProxy ? ['--sandbox-state-disable-network'] : []),
    '--',
  ];
  return { workdir, sandbox: { wrapper } };
}

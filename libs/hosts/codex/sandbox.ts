import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import type { ToolCall } from '../core/index.ts';
import type { ShellSettings } from './shell-settings.ts';
import type { Limits } from './turn-limits.ts';

const STATE = 'codex/sandbox-state';
const LAUNCHER = 'codex/sandbox-launcher';
const KNOWN_PROFILES = ['managed', 'disabled'];

/** With this, Codex sends the path of its program with every call, and a state for `codex sandbox`. */
export const SANDBOX_CAPABILITY = { [STATE]: {} };

const metaSchema = z.object({
  [STATE]: z.looseObject({}),
  [LAUNCHER]: z.object({ codexExecutable: z.string() }),
});

type Place = Pick<ToolCall, 'workdir' | 'sandbox'>;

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
export function placeOfWatch({ codex, state }: Sandbox, limits: Limits, settings: ShellSettings): Place {
  const { cwd: workdir, permission_profile: permissionProfile } = limits;
  const { type } = permissionProfile;
  if (!KNOWN_PROFILES.includes(type)) {
    throw new Error(`Codex's shell is confined from outside (${type}), and a watch might not be, so nothing was run.`);
  }

  if (type === 'disabled' && !settings.hasEnvironmentPolicy && !settings.hasNetworkProxy) return { workdir };

  // That helper goes with the daemon, which a durable watch outlives. Given none, `codex sandbox` makes its own.
  const own = { ...state, permissionProfile, sandboxCwd: pathToFileURL(workdir).href, codexLinuxSandboxExe: null };
  const wrapper = [
    // It reads a project's config by its own folder, which the model must not choose.
    ...['/bin/sh', '-c', 'cd -- "$0" && exec "$@"', workdir],
    ...[codex, 'sandbox'],
    ...['--sandbox-state-json', JSON.stringify(own)],
    // The proxy that keeps the shell to its allowed domains belongs to the session.
    ...(settings.hasNetworkProxy ? ['--sandbox-state-disable-network'] : []),
    '--',
  ];
  return { workdir, sandbox: { wrapper } };
}

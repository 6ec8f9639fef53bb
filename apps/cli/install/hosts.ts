import type { Host } from './host.ts';

/** The hosts that `install` connects and `doctor` checks. Every command loads this table, so its rows load late. */
export const HOSTS = {
  pi: async () => (await import('./pi.ts')).pi,
  'claude-code': async () => (await import('./claude-code.ts')).claudeCode,
  codex: async () => (await import('./codex/codex.ts')).codex,
  opencode: async () => (await import('./opencode.ts')).opencode,
} satisfies Record<string, () => Promise<Host>>;

export type HostId = keyof typeof HOSTS;

export const HOST_IDS = Object.keys(HOSTS) as HostId[];

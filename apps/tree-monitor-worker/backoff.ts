import type { Config } from '../../libs/shared/config/config-schema.ts';
import { LookFailure } from './look/look-failure.ts';

const MAX_BACKOFF_MS = 60_000;
const MAX_RETRY_AFTER_MS = 3_600_000;
const JITTER = 0.25;

export interface Backoff {
  firstMs: number;
  /** Before this one, in a row. */
  failures: number;
  retryAfterMs?: number;
  /** From 0 to 1. */
  random: number;
}

/** How long a monitor waits before it respawns, after this error and so many before it. */
export function respawnDelayMs(config: Config, failures: number, error: unknown): number {
  const firstMs = config.monitor.respawn_backoff * 1_000;
  const retryAfterMs = error instanceof LookFailure ? error.retryAfterMs : undefined;
  return backoffMs({ firstMs, failures, retryAfterMs, random: Math.random() });
}

export function backoffMs({ firstMs, failures, retryAfterMs = 0, random }: Backoff): number {
  // The cap leaves room for the jitter, so that monitors which failed together stay apart.
  const doubled = Math.max(firstMs, Math.min(firstMs * 2 ** failures, MAX_BACKOFF_MS / (1 + JITTER)));
  const jittered = Math.min(doubled * (1 + JITTER * random), MAX_BACKOFF_MS);
  return Math.ceil(Math.max(jittered, Math.min(retryAfterMs, MAX_RETRY_AFTER_MS)));
}

/** The header holds seconds or a date. */
export function retryAfterMs(header: string | undefined, now: number): number | undefined {
  const ms = /^[\d.]+$/.test(header ?? '') ? Number(header) * 1_000 : Date.parse(header ?? '') - now;
  return ms > 0 ? ms : undefined;
}

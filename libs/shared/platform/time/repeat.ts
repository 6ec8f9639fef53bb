import { setTimeout as sleep } from 'node:timers/promises';

/** Waits, and answers false if the signal cut the wait short. */
export function pause(ms: number, signal?: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}

/**
 * Runs a step now and then again, never two at once, until the signal aborts. Steps fall on multiples of `everyMs`, so
 * that an idle process wakes once for all of its repeated work, and wakes Redis once.
 */
export async function repeat(everyMs: number, signal: AbortSignal, step: () => Promise<void>): Promise<void> {
  do await step();
  while (await pause(untilMultipleOf(everyMs), signal));
}

export function untilMultipleOf(everyMs: number): number {
  // A timer may fire just before its time, and a slow step must still be followed by some rest.
  const leastMs = everyMs / 4;
  return leastMs + everyMs - ((performance.now() + leastMs) % everyMs);
}

/** Waits for work, but no longer than this. Answers whether it finished. */
export async function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  const timer = new AbortController();
  try {
    return await Promise.race([work.then(() => true), pause(ms, timer.signal).then(() => false)]);
  } finally {
    timer.abort();
  }
}

/** Checks a condition until it holds or the time is up. Answers whether it held. */
export async function pollUntil(ms: number, holds: () => boolean | Promise<boolean>): Promise<boolean> {
  const deadline = performance.now() + ms;
  while (!(await holds())) {
    if (performance.now() >= deadline) return false;
    await pause(20);
  }
  return true;
}

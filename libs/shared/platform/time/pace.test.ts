import { expect, onTestFinished, test, vi } from 'vitest';
import { Pace } from './pace.ts';

vi.mock('node:timers/promises', () => ({
  setTimeout: (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value)),
}));

/** Gives the times of its steps. */
function start(mayRest) {
  vi.useFakeTimers();
  const [pace, stopping, times] = [Object.assign(new Pace(), { mayRest: () => mayRest }), new AbortController(), []];
  onTestFinished(() => vi.useRealTimers());

  void pace.repeat(stopping.signal, async () => void times.push(performance.now()));
  return { pace, times };
}

test('a process that shares its Redis never rests', async () => {
  const { times } = start(false);
  await vi.advanceTimersByTimeAsync(1_000);
  expect(times).toEqual([0, 200, 400, 600, 800, 1_000]);
});

test('activity ends a rest within one quick step, and it rests again some seconds later', async () => {
  const { pace, times } = start(true);
  await vi.advanceTimersByTimeAsync(1_700);
  expect(times.splice(0)).toEqual([0, 200, 800, 1_600]);

  pace.noteActivity();
  await vi.advanceTimersByTimeAsync(5_000);
  expect([times.slice(0, 2), times.slice(-4)]).toEqual([
    [1_800, 2_000],
    [4_600, 4_800, 5_600, 6_400],
  ]);
});

import { watch } from 'node:fs';
import { unless } from '../../../libs/shared/platform/errors/system-error.ts';
import { RESTING_MS } from '../../../libs/shared/platform/time/pace.ts';
import { pause, untilMultipleOf } from '../../../libs/shared/platform/time/repeat.ts';

/** Yields when a folder changes, and else at the pace of a resting service, until the signal aborts. */
export async function* changesIn(folder: string, signal: AbortSignal): AsyncGenerator<void> {
  let waiting = new AbortController();
  const endWait = (): void => waiting.abort();
  // Editors often use up a user's share of these watches.
  const watcher = unless(['ENOENT', 'ENOSPC', 'EMFILE'], () => watch(folder, endWait).on('error', endWait));
  signal.addEventListener('abort', endWait);

  try {
    while (!signal.aborted) {
      yield;
      await pause(untilMultipleOf(RESTING_MS), waiting.signal);
      waiting = new AbortController();
    }
  } finally {
    signal.removeEventListener('abort', endWait);
    watcher?.close();
  }
}

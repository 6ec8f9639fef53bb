import { EventEmitter } from 'node:events';
import { pause, untilMultipleOf } from './repeat.ts';

const BUSY_MS = 200;
/** Under the gap that commit.lua takes for an outage. Slower checks use it too, so that an idle process wakes once for all. */
export const RESTING_MS = 4 * BUSY_MS;
const BUSY_FOR_MS = 3_000;

/** The pace of a process's repeated work: five times a second, or about once while nothing happens. */
export class Pace {
  /** A process may rest only if no other writes to its Redis, since it would not notice their work. */
  mayRest: () => boolean = () => false;
  readonly #activity = new EventEmitter().setMaxListeners(0);
  #busyUntil = 0;

  noteActivity(): void {
    this.#busyUntil = performance.now() + BUSY_FOR_MS;
    this.#activity.emit('activity');
  }

  /** Runs a step now and then again, never two at once, until the signal aborts. */
  async repeat(signal: AbortSignal, step: () => Promise<void>): Promise<void> {
    do await step();
    while (await this.#wait(signal));
  }

  async #wait(signal: AbortSignal): Promise<boolean> {
    const isResting = performance.now() > this.#busyUntil && this.mayRest();
    if (isResting && (await this.#rest(signal))) return true;
    return pause(untilMultipleOf(BUSY_MS), signal);
  }

  /** False if it was cut short. */
  #rest(signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const end = (isWhole: boolean): void => {
        clearTimeout(timer);
        this.#activity.off('activity', cutShort);
        signal.removeEventListener('abort', cutShort);
        resolve(isWhole);
      };
      const cutShort = (): void => end(false);
      // No longer than a whole rest, or the clock would take it for an outage.
      const timer = setTimeout(end, Math.min(untilMultipleOf(RESTING_MS), RESTING_MS), true);

      this.#activity.on('activity', cutShort);
      signal.addEventListener('abort', cutShort);
      if (signal.aborted) cutShort();
    });
  }
}

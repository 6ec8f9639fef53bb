import { UnreadableState } from '../errors/failure.ts';
import type { Logger } from '../logging/logger.ts';
import { isOutage, isStoreDiskFull } from './errors.ts';
import { indexesOf, type RecordType } from './record-type.ts';
import { logStoreError, logUnreadable } from './retry.ts';
import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

const THOROUGH_EVERY = 5;
const MAX_DUE = 5_000;
const AT_ONCE = 100;
const FAILED_RETRY_MS = 2_000;
const UNREADABLE_RETRY_MS = 60_000;

export interface Sweeping {
  store: Store;
  log: Logger;
}

/** Runs a role's sweep at the store's pace, for as long as Redis takes writes. Every fifth is a thorough one. */
export function keepSweeping(
  { store, log }: Sweeping,
  role: 'api' | 'wake' | 'tree-monitor',
  sweep: (isThorough: boolean) => Promise<unknown>,
): { stop(): Promise<void> } {
  const stopping = new AbortController();
  let sweeps = 0;
  const sweeping = store.pace.repeat(stopping.signal, async () => {
    try {
      await store.tick(role);
      await sweep(sweeps++ % THOROUGH_EVERY === 0);
    } catch (error) {
      logStoreError(log, error, 'Could not sweep');
    }
  });

  return {
    stop() {
      stopping.abort();
      return sweeping;
    },
  };
}

/**
 * Acts on each id in a schedule that is due. The act must move the id or take it off, so a worker may die at any point.
 * An id whose act fails is put off, so that it costs no other its turn.
 */
export async function eachDue(
  { store, log }: Sweeping,
  { schedule, dueBy }: { schedule: string; dueBy: number },
  act: (id: string) => Promise<unknown>,
): Promise<void> {
  const ids = await store.call<string[]>('ZRANGEBYSCORE', schedule, '-inf', dueBy, 'LIMIT', 0, MAX_DUE);

  await inBatches(ids, (id) =>
    act(id).catch((error: unknown) => {
      if (isOutage(error) || isStoreDiskFull(error)) throw error;

      const isUnreadable = error instanceof UnreadableState;
      if (isUnreadable) logUnreadable(log, error);
      else logStoreError(log, error, 'Could not act on a deadline');

      const retryAt = dueBy + (isUnreadable ? UNREADABLE_RETRY_MS : FAILED_RETRY_MS);
      return store.transact((tx) => tx.write('ZADD', schedule, 'XX', retryAt, id));
    }),
  );
}

/** For a record that was due and has not changed, or is gone: makes the schedule say what the record says. */
export function reschedule<Value>(
  tx: Transaction,
  { schedule, id }: { schedule: string; id: string },
  type: RecordType<Value>,
  record: Value | undefined,
): void {
  const entry = indexesOf(type, record).find(({ key }) => key === schedule);
  if (entry) tx.write(...entry.add);
  else tx.write('ZREM', schedule, id);
}

/** Thousands at once would keep Redis's other callers waiting past their time limit. */
export async function inBatches<Item>(items: Item[], act: (item: Item) => Promise<unknown>): Promise<void> {
  for (let first = 0; first < items.length; first += AT_ONCE) {
    await Promise.all(items.slice(first, first + AT_ONCE).map(act));
  }
}

import { addToJournal } from '../conversations/journal.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import { droppedLines } from './accounts.ts';
import { hasEnding, isAnnounced, type WatchRecord } from './watch-record.ts';

/** Tells history of a watch as it shows in lists, first loses something, ends and settles. Its lines are not news. */
export function noteWatch(tx: Transaction, before: WatchRecord, watch: WatchRecord): void {
  if (!isAnnounced(watch) || stageOf(watch) === stageOf(before)) return;

  const ending = hasEnding(watch) ? watch : undefined;
  addToJournal(tx, watch.conversation, {
    type: 'watch',
    watch: {
      monitorId: watch.id,
      description: watch.description,
      durable: watch.policy.durable === true,
      state: watch.state,
      exitCode: ending?.exitCode,
      signal: ending?.signal,
      startedAt: watch.startedAt,
      endedAt: ending?.endedAt,
      droppedLines: watch.lostAt === undefined ? 0 : droppedLines(watch),
      unknownWakes: watch.accounts.delivery.unknown,
      countsIncomplete: watch.countsIncomplete === true,
      terminalOutcome: watch.phase === 'settled' ? watch.terminalOutcome : undefined,
    },
  });
}

function stageOf(watch: WatchRecord): string {
  return [isAnnounced(watch), watch.state, watch.lostAt !== undefined, watch.phase === 'settled'].join();
}

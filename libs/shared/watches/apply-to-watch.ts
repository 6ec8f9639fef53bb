import { CONVERSATION, pausedAt } from '../conversations/conversation-record.ts';
import { addJobs, finishJob, removeIfFinished, removeJob } from '../deliveries/delivery-queue.ts';
import { ringDoorbell } from '../deliveries/doorbell.ts';
import { addToTimeline } from '../deliveries/timeline.ts';
import { key } from '../platform/store/keys.ts';
import { signalApi } from '../platform/store/signals.ts';
import type { Store } from '../platform/store/store.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import { changeWatch } from './change-watch.ts';
import { noteWatch } from './note-watch.ts';
import { keepUntold, notifyOfEnding } from './unheard-endings.ts';
import type { WatchEffect, WatchEvent } from './watch-events.ts';
import { refusalKey, textKey, WATCH, watchEndsOf } from './watch-indexes.ts';
import type { WatchRecord } from './watch-record.ts';

const REFUSAL_KEPT_MS = 15_000;
const LAST_LINES_KEPT_MS = 30_000;
const KEPT_WATCH_ENDS = 200;

/** Its messages are `WatchSignal`s, as JSON. */
export function runChannel(run: string): string {
  return key('signals', run);
}

export function startsQueue(machine: string): string {
  return `starts-${machine}`;
}

export function jobIdOf(batch: number): string {
  return `batch-${batch}`;
}

/** Reads a watch, applies an event and commits. Gives the watch afterwards, or undefined if there is none. */
export function updateWatch(store: Store, id: string, event: WatchEvent): Promise<WatchRecord | undefined> {
  return store.transact(async (tx) => {
    const watch = await tx.read(WATCH, id);
    return watch && applyToWatch(store, tx, watch, event);
  });
}

/** Puts the change that an event makes into the transaction, and gives the watch afterwards. */
export async function applyToWatch(
  store: Store,
  tx: Transaction,
  watch: WatchRecord,
  event: WatchEvent,
): Promise<WatchRecord | undefined> {
  const { record, effects } = changeWatch(watch, event, tx.now);
  tx.put(WATCH, watch.id, record);
  if (record) noteWatch(tx, watch, record);
  for (const effect of effects) await applyEffect(store, tx, record ?? watch, effect);

  const hasJustEnded = record?.policy.durable && record.phase === 'ended' && watch.phase !== 'ended';
  if (hasJustEnded && pausedAt(await tx.tryRead(CONVERSATION, watch.conversation)) !== undefined) {
    return applyToWatch(store, tx, record, { type: 'ended_unheard' });
  }
  return record;
}

async function applyEffect(store: Store, tx: Transaction, watch: WatchRecord, effect: WatchEffect): Promise<void> {
  const { id, conversation } = watch;
  const { queues } = store;

  switch (effect.type) {
    case 'store_text':
      return tx.write('SET', textKey(id, effect.batch), effect.sealed);
    case 'delete_text':
      return tx.write('DEL', textKey(id, effect.batch));
    case 'expire_text':
      return tx.write('PEXPIRE', textKey(id, effect.batch), LAST_LINES_KEPT_MS);
    case 'store_refusal':
      return tx.write('SET', refusalKey(id), JSON.stringify(effect.refusal), 'PX', REFUSAL_KEPT_MS);
    case 'note_ending':
      return noteEnding(tx, watch);
    case 'keep_untold':
      return keepUntold(tx, watch);
    case 'notify_of_ending':
      return notifyOfEnding(tx, watch);
    case 'add_to_timeline':
      return addToTimeline(tx, conversation, effect.entry);
    case 'signal_api':
      return signalApi(tx, effect.topic);
    case 'signal_watcher':
      return tx.signal(runChannel(watch.run), JSON.stringify(effect.signal));
    case 'count':
      return tx.count(effect.tally);
    case 'warn':
      return tx.warn({ monitorId: id, conversationId: watch.conversationId }, effect.message);

    case 'add_jobs':
      return tx.followUp(() => queueBatches(store, watch, effect.again ?? false));
    case 'finish_job':
      return tx.followUp(() => finishJob(queues, id, jobIdOf(effect.batch), effect.outcome));
    case 'remove_job':
      return tx.followUp(() => removeJob(queues, id, jobIdOf(effect.batch)));
    case 'remove_queue':
      return tx.followUp(() => queues.remove(id));
    case 'remove_start_job':
      return tx.followUp(() => removeJob(queues, startsQueue(watch.machine), id));
  }
}

/** An agent's quiet is counted from the end of its wait, or it would be called stalled as soon as that was over. */
async function noteEnding(tx: Transaction, { conversation, agentId }: WatchRecord): Promise<void> {
  if (!(await tx.tryRead(CONVERSATION, conversation))) return;

  tx.write('ZADD', watchEndsOf(conversation), tx.now.uptimeMs, agentId);
  tx.write('ZREMRANGEBYRANK', watchEndsOf(conversation), 0, -KEPT_WATCH_ENDS - 1);
}

/** All of them, so that a batch whose job was lost is not overtaken by the one behind it. */
export async function queueBatches(store: Store, { id, batches, seq }: WatchRecord, again: boolean): Promise<void> {
  const [first] = batches;
  if (!first) return;

  const jobs = batches.map(({ number, lines, terminal }) => ({
    id: jobIdOf(number),
    name: terminal ? 'ending' : 'batch',
    data: { batch: number, lines, terminal },
  }));
  if (again) await removeIfFinished(store.queues, id, jobIdOf(first.number));
  await addJobs(store.queues, id, jobs, again || seq === 0);
  if (again || first.delivery.stage === 'queued') await ringDoorbell(store, id);
}

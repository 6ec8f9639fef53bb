import type { ConversationEvent } from '../conversations/change-conversation.ts';
import { CONVERSATION } from '../conversations/conversation-record.ts';
import { addToJournal } from '../conversations/journal.ts';
import { addNotification, type Notification } from '../conversations/notifications.ts';
import { conversationPlaces } from '../conversations/places.ts';
import { applyToConversation, monitorsTopic } from '../conversations/stored-conversations.ts';
import { STORE_FORMAT } from '../platform/format.ts';
import { signalApi } from '../platform/store/signals.ts';
import type { Store } from '../platform/store/store.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import { changeMonitor } from './change-monitor.ts';
import { checkQueueLater, queueDirectives } from './directives/stored-directives.ts';
import type { MonitorEffect, MonitorEvent } from './monitor-events.ts';
import { findingsOf, MONITOR, type MonitorRecord, SCHEDULES, TICKS } from './monitor-record.ts';
import { monitorPlaces } from './places.ts';

/** Puts the change that an event makes into the transaction, and gives the monitor afterwards. */
export async function applyToMonitor(
  store: Store,
  tx: Transaction,
  monitor: MonitorRecord,
  event: MonitorEvent,
): Promise<MonitorRecord> {
  const { record, effects } = changeMonitor(monitor, event, tx.now);
  tx.put(MONITOR, monitor.id, record);
  for (const effect of effects) await applyEffect(store, tx, record, effect);

  const monitorCostNanoUsd = record.counters.costNanoUsd - monitor.counters.costNanoUsd;
  if (monitorCostNanoUsd > 0) addToJournal(tx, monitor.conversation, { type: 'spent', spent: { monitorCostNanoUsd } });
  return record;
}

/** Its directives still go out. */
export function removeMonitor(tx: Transaction, { id, directedAt }: MonitorRecord): void {
  tx.put(MONITOR, id, undefined);
  tx.write('DEL', findingsOf(id));
  tx.write('ZADD', SCHEDULES, tx.now.uptimeMs, id);
  if (directedAt !== undefined) checkQueueLater(tx, id, 0);
}

async function applyEffect(
  store: Store,
  tx: Transaction,
  monitor: MonitorRecord,
  effect: MonitorEffect,
): Promise<void> {
  const { id, conversation: uid } = monitor;

  switch (effect.type) {
    case 'request_look':
      return tx.followUp(() =>
        store.queues.use(TICKS, (queue) => queue.add('look', { format: STORE_FORMAT, monitorId: id })),
      );
    case 'check_schedule':
      return tx.write('ZADD', SCHEDULES, effect.at, id);
    case 'remove_findings':
      return tx.write('LTRIM', findingsOf(id), effect.count, -1);
    case 'signal_monitors':
      return signalApi(tx, monitorsTopic(uid));
    case 'count':
      return tx.count(effect.tally);
    case 'warn':
      return tx.warn({ monitorId: id, monitor: monitor.name }, effect.message);
    case 'note_actions':
      return addToJournal(tx, uid, { type: 'acted', actions: effect.notes });
    case 'queue_directives':
      return queueDirectives(store, tx, monitor, effect.directives);

    case 'notify': {
      const detail = { place: monitorPlaces.error(id), sealed: effect.sealed };
      return addNotification(tx, { kind: effect.kind, conversation: uid, monitor: monitor.name, detail });
    }

    case 'terminate': {
      const detail = { place: conversationPlaces.result(uid), sealed: effect.sealedResult };
      return stop(
        tx,
        monitor,
        { type: 'terminated', sealedResult: effect.sealedResult },
        { kind: 'terminate', detail },
      );
    }

    case 'hold': {
      const detail = { place: conversationPlaces.hold(uid), sealed: effect.sealed };
      return stop(tx, monitor, { type: 'held', monitorId: id, sealed: effect.sealed }, { kind: 'hold', detail });
    }
  }
}

/** Holds or terminates a monitor's conversation and, if that is news, has a person told. */
async function stop(
  tx: Transaction,
  { conversation: uid, name }: MonitorRecord,
  event: ConversationEvent,
  news: Pick<Notification, 'kind' | 'detail'>,
): Promise<void> {
  const before = await tx.read(CONVERSATION, uid);
  if (before && applyToConversation(tx, before, event) !== before)
    addNotification(tx, { ...news, conversation: uid, monitor: name });
}

import { addToJournal } from '../conversations/journal.ts';
import { UnreadableState } from '../platform/errors/failure.ts';
import type { Logger } from '../platform/logging/logger.ts';
import { logUnreadable } from '../platform/store/retry.ts';
import { eachDue, reschedule, type Sweeping } from '../platform/store/sweep.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import { changeOutbox, emptyOutbox, type OutboxEffect, type OutboxEvent } from './change-outbox.ts';
import { countWaiting, type Message, OUTBOX, OUTBOXES } from './outbox-record.ts';

// A service may run for a while with another config, and must not throw away what the usual one has yet to send.
const ABANDONED_MS = 86_400_000;

/** A place, by its outbox's id and by a name that holds no secret. */
export interface Addressee {
  id: string;
  name: string;
}

/** Puts the change that an event makes into the transaction. After a claim, gives the message to send. */
export async function applyToOutbox(
  tx: Transaction,
  log: Logger,
  { id, name }: Addressee,
  event: OutboxEvent,
): Promise<Message | undefined> {
  const stored = await tx.read(OUTBOX, id);
  if (!stored && event.type !== 'added') return undefined;

  const { record, effects } = changeOutbox(stored ?? emptyOutbox(id), event, tx.now.uptimeMs);
  tx.put(OUTBOX, id, record);
  for (const effect of effects) tx.onCommit(() => logEffect(log, name, effect));

  const told = effects.flatMap((effect) => (effect.type === 'sent' ? effect.message.items : []));
  for (const { conversation, kind, monitor, at: from, count } of told) {
    addToJournal(tx, conversation, { type: 'person_told', kind, monitor, from, count });
  }
  return effects.find((effect) => effect.type === 'send')?.message;
}

/** An outbox that cannot be read is left out, so that it holds up no other. */
export async function applyToOutboxes(
  tx: Transaction,
  log: Logger,
  places: Addressee[],
  event: OutboxEvent,
): Promise<void> {
  for (const place of places) {
    await applyToOutbox(tx, log, place, event).catch((error: unknown) => {
      if (!(error instanceof UnreadableState)) throw error;
      logUnreadable(log, error);
    });
  }
}

/** Removes the outboxes of places that no worker has had in its config for a day. */
export function removeAbandonedOutboxes({ store, log }: Sweeping, own: Addressee[]): Promise<void> {
  const dueBy = store.clock.now().uptimeMs - ABANDONED_MS;

  return eachDue({ store, log }, { schedule: OUTBOXES, dueBy }, (id) =>
    store.transact(async (tx) => {
      const outbox = await tx.read(OUTBOX, id);
      if (!outbox) return reschedule(tx, { schedule: OUTBOXES, id }, OUTBOX, outbox);
      if (own.some((place) => place.id === id)) return;

      const lost = countWaiting(outbox);
      if (lost > 0) tx.warn({ lost }, 'Dropped the notifications for a place that is no longer in the config');
      tx.put(OUTBOX, id, undefined);
    }),
  );
}

function logEffect(log: Logger, place: string, effect: OutboxEffect): void {
  if (effect.type === 'recovered') log.info({ place }, 'Notifications reach this place again');
  if (effect.type === 'began_losing') log.warn({ place }, 'Notifications were dropped; the next message counts them');

  // At the 1st, 2nd, 4th and so on, or a night's outage would fill the log.
  if (effect.type === 'failed' && Number.isInteger(Math.log2(effect.times))) {
    log.warn({ place, cause: effect.reason, failures: effect.times }, 'Could not send a notification');
  }
}

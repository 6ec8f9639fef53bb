// What a person is to be told is stored in the transaction that makes it true. A wake worker sends it from there.

import { z } from 'zod';
import { key } from '../platform/store/keys.ts';
import { encode } from '../platform/store/record-type.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import { addToJournal } from './journal.ts';

/** The most that wait for a wake worker. Past that, the oldest go. */
const MAX_NEW = 10_000;

/** A list, oldest first. */
export const NEW_NOTIFICATIONS = key('notifications');

/** In place of a uid, for what concerns the service itself. */
export const NO_CONVERSATION = 'none';

export const notificationSchema = z.object({
  kind: z.enum(['hold', 'terminate', 'notify', 'deny', 'blind', 'config', 'watch_ended']),
  /** A wall time. */
  at: z.number(),
  /** The conversation's uid. */
  conversation: z.string(),
  /** A tree monitor's name, or a watch's id. */
  monitor: z.string().optional(),
  /** How a watch ended. Its record holds the same, unsealed, and none of it is output. */
  watch: z
    .object({
      description: z.string(),
      state: z.string(),
      exitCode: z.number().optional(),
      signal: z.string().optional(),
    })
    .optional(),
  /** A value under the durable seal, whose `message` says what happened. It is redacted already. */
  detail: z.object({ place: z.string(), sealed: z.string() }).optional(),
});

export type Notification = z.output<typeof notificationSchema>;

export function addNotification(tx: Transaction, notification: Omit<Notification, 'at'>): void {
  tx.write('RPUSH', NEW_NOTIFICATIONS, encode({ ...notification, at: tx.now.wallMs }));
  tx.write('LTRIM', NEW_NOTIFICATIONS, -MAX_NEW, -1);

  // Every other kind comes with an action or an ending, which history has already.
  const { kind, conversation, monitor } = notification;
  if (kind === 'blind')
    addToJournal(tx, conversation, { type: 'acted', actions: [{ kind, monitor, outcome: 'recorded' }] });
}

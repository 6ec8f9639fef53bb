// Each place where a person is told has an outbox of its own, so that a dead one holds up no other.
// Its times are uptimes, except an item's `at`.

import { z } from 'zod';
import { notificationSchema } from '../conversations/notifications.ts';
import type { Place } from '../platform/crypto/seal.ts';
import { inSchedule } from '../platform/store/indexes.ts';
import { key } from '../platform/store/keys.ts';
import type { RecordType } from '../platform/store/record-type.ts';
import { dueAt } from './timing.ts';

const itemSchema = notificationSchema.omit({ detail: true, watch: true }).extend({
  /** Equal for items that say the same, which are kept as one. */
  fingerprint: z.string(),
  count: z.number(),
  addedAt: z.number(),
  /** Its `Words`. */
  sealed: z.string(),
});

const messageSchema = z.object({
  id: z.string(),
  items: z.array(itemSchema),
  /** The losses that it reports. */
  lost: z.number(),
  tries: z.number(),
  /** How often it failed while the place was taking others. */
  refusals: z.number(),
});

const outboxSchema = z.object({
  id: z.string(),
  /** In no message yet. Oldest first. */
  pending: z.array(itemSchema),
  /** Dropped, and in no message yet. */
  lost: z.number(),
  /** The first is sent next. What one holds never changes, since a receiver may skip an id that it has seen. */
  messages: z.array(messageSchema),
  /** A worker is sending the first message. */
  lease: z.object({ attemptId: z.string(), until: z.number() }).optional(),
  failure: z.object({ times: z.number(), reason: z.string(), retryAt: z.number() }).optional(),
  /** When messages were last made. */
  composedAt: z.number().optional(),
  /** The wait between messages of denials and notices, and when the present one ends. */
  gap: z.object({ ms: z.number(), until: z.number() }).optional(),
});

export type Item = z.output<typeof itemSchema>;
export type Message = z.output<typeof messageSchema>;
export type Outbox = z.output<typeof outboxSchema>;

/** What an item says, redacted. The conversation may be gone by the time that it is sent. */
export interface Words {
  conversationId: string | null;
  project?: string;
  /** `project` is the conversation's label, which names it well enough. */
  isLabel?: true;
  /** The command that resumes it in its host. */
  resume?: string;
  message?: string;
  /** It is the conversation of a `wakeful watch`, which nobody can resume. */
  hasNoAgent?: true;
}

export function wordsPlace(conversation: string): Place<Words> {
  return `notification/${conversation}`;
}

export const OUTBOXES = key('notification-outboxes');

export const OUTBOX: RecordType<Outbox> = {
  kind: 'notification-outbox',
  schema: outboxSchema,
  indexes(outbox) {
    const at = dueAt(outbox);
    return [at !== undefined && inSchedule(OUTBOXES, outbox.id, at)];
  },
};

export function countOf(items: Pick<Item, 'count'>[]): number {
  return items.reduce((sum, { count }) => sum + count, 0);
}

export function countWaiting({ pending, messages }: Outbox): number {
  return countOf([...pending, ...messages.flatMap(({ items }) => items)]);
}

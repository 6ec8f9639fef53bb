// Moves what the roles have added to the list of new notifications into the outbox of each place.

import { basename } from 'node:path';
import { conversationOf } from '../conversations/conversation-of.ts';
import { CONVERSATION } from '../conversations/conversation-record.ts';
import { NEW_NOTIFICATIONS, type Notification, notificationSchema } from '../conversations/notifications.ts';
import type { Keyring } from '../platform/crypto/keyring.ts';
import type { Seal } from '../platform/crypto/seal.ts';
import { UnreadableState } from '../platform/errors/failure.ts';
import { decode } from '../platform/store/record-type.ts';
import type { Sweeping } from '../platform/store/sweep.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import type { Redactor } from '../redaction/redactor.ts';
import { type Item, type Words, wordsPlace } from './outbox-record.ts';
import { plainLine } from './plain-text.ts';
import { type Addressee, applyToOutboxes } from './stored-outboxes.ts';
import { resumeCommand } from './what-to-type.ts';

const AT_ONCE = 200;

export interface Distributing extends Sweeping {
  durableSeal: Seal;
  keyring: Keyring;
  redactor: Redactor;
}

/** Moves the oldest, and answers whether there may be more. With no places they are only removed. */
export function distribute(parts: Distributing, places: Addressee[]): Promise<boolean> {
  return parts.store.transact(async (tx) => {
    const count = Math.min(await tx.peek<number>('LLEN', NEW_NOTIFICATIONS), AT_ONCE);
    if (count === 0) return false;

    // Only those are checked, or each one that is added meanwhile would spoil the transaction.
    const texts = await tx.query<string[]>('LRANGE', NEW_NOTIFICATIONS, 0, count - 1);
    tx.write('LTRIM', NEW_NOTIFICATIONS, texts.length, -1);

    if (places.length > 0 && texts.length > 0) {
      const items = await Promise.all(texts.map((text) => itemsOf(parts, tx, text)));
      await applyToOutboxes(tx, parts.log, places, { type: 'added', items: items.flat() });
    }
    return count === AT_ONCE;
  });
}

/** None for one that is damaged, which would else block the list. */
async function itemsOf(parts: Distributing, tx: Transaction, text: string): Promise<Item[]> {
  try {
    const { detail, watch, ...notification } = decode(notificationSchema, NEW_NOTIFICATIONS, text);
    const { kind, conversation, monitor } = notification;
    const words = await wordsOf(parts, { conversation, detail, watch });

    const fingerprint = parts.keyring.fingerprint(JSON.stringify([kind, conversation, monitor, words.message]));
    const sealed = parts.durableSeal.close(wordsPlace(conversation), words);
    return [{ ...notification, fingerprint, sealed, count: 1, addedAt: tx.now.uptimeMs }];
  } catch (error) {
    if (!(error instanceof UnreadableState)) throw error;
    tx.warn({ cause: error.message }, 'A notification could not be read, and was dropped');
    return [];
  }
}

/** The ending comes first, since a long line is cut. */
function describeWatch({ description, state, exitCode, signal }: NonNullable<Notification['watch']>): string {
  const how = [state, exitCode !== undefined && `exit code ${exitCode}`, signal && `signal ${signal}`];
  return `${how.filter(Boolean).join(', ')}. ${JSON.stringify(description)}`;
}

async function wordsOf(
  { store, durableSeal, redactor }: Distributing,
  { conversation: uid, detail, watch }: Pick<Notification, 'conversation' | 'detail' | 'watch'>,
): Promise<Words> {
  // It is read outside the transaction, which a busy conversation would else keep spoiling.
  const [record] = await store.readAll(CONVERSATION, [uid]);
  const conversation = record && conversationOf(record, durableSeal);
  const project = conversation?.label ?? (conversation?.workspace && basename(conversation.workspace));
  const message = watch
    ? describeWatch(watch)
    : detail && durableSeal.open<{ message: string }>(detail.place, detail.sealed)?.message;

  return {
    conversationId: conversation?.id ?? null,
    project: project ? plainLine(project, redactor) : undefined,
    isLabel: conversation?.label ? true : undefined,
    resume: watch && conversation && resumeCommand({ ...conversation, workspace: conversation.workspace ?? undefined }),
    message: message ? plainLine(message, redactor) : undefined,
    hasNoAgent: (conversation?.channel === 'cli' && !conversation.treeMonitors) || undefined,
  };
}

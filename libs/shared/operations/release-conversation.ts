import {
  CONVERSATION,
  type ConversationRecord,
  holdOf,
  pausedAt,
  RELEASED,
} from '../conversations/conversation-record.ts';
import { addToJournal } from '../conversations/journal.ts';
import { conversationPlaces } from '../conversations/places.ts';
import { applyToConversation } from '../conversations/stored-conversations.ts';
import { applyToMonitor } from '../monitors/apply-to-monitor.ts';
import { sealDirective } from '../monitors/deeds.ts';
import { applyToDirective, queueDirectives, readDirectives } from '../monitors/directives/stored-directives.ts';
import { MONITOR } from '../monitors/monitor-record.ts';
import { MONITOR_LIST } from '../monitors/registry-records.ts';
import type { Seal } from '../platform/crypto/seal.ts';
import type { Store } from '../platform/store/store.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import { ROOT } from '../tree/tree.ts';
import { emptyInbox } from './inbox.ts';

/** Lifts a hold, and tells the root agent. One that is not held stays as it is. Gives the conversation afterwards. */
export function releaseConversation(store: Store, seal: Seal, uid: string): Promise<ConversationRecord | undefined> {
  return store.transact(async (tx) => {
    const before = await tx.read(CONVERSATION, uid);
    const hold = holdOf(before);
    if (!before || !hold) return before;

    for (const directive of await readDirectives(tx, uid)) {
      const isUnsent = ['queued', 'inbox', 'backoff'].includes(directive.delivery.stage);
      if (directive.isHold && isUnsent) await applyToDirective(store, tx, directive, { type: 'dropped' });
    }
    await restartMonitorClocks(store, tx, uid, hold.monitorId);

    const { monitor, message: reason } = seal.mustOpen(conversationPlaces.hold(uid), hold.sealed);
    const message = `A person has released the hold of the monitor "${monitor}". Go on with your task, and mind why you were held:\n${reason}`;
    const directive = sealDirective(seal, 'inject', ROOT, {
      monitor,
      message,
      priority: 'high',
      exception: null,
      released: true,
    });
    await queueDirectives(store, tx, { id: hold.monitorId, conversation: uid }, [{ ...directive, isEssential: true }]);
    addToJournal(tx, uid, {
      type: 'acted',
      actions: [{ kind: 'release', monitor, outcome: 'pending', directiveId: directive.id }],
    });

    return applyToConversation(tx, before, { type: 'released' });
  });
}

/** After a hold or an absence. `heldBy` is the monitor whose hold it was. */
export async function restartMonitorClocks(store: Store, tx: Transaction, uid: string, heldBy?: string): Promise<void> {
  for (const { id } of (await tx.read(MONITOR_LIST, uid))?.monitors ?? []) {
    const monitor = await tx.tryRead(MONITOR, id);
    if (monitor) await applyToMonitor(store, tx, monitor, { type: 'released', wasOwn: id === heldBy });
  }
}

/** The wakes of a conversation that is held or away wait in its inbox. If it has a webhook, they go by that again from here. */
export async function resumeWakes(store: Store, uid: string): Promise<void> {
  const before = await store.read(CONVERSATION, uid);
  if (before?.webhook && pausedAt(before) === undefined) await emptyInbox(store, uid);

  await store.transact(async (tx) => {
    // It may have been held and released again meanwhile.
    if ((await tx.read(CONVERSATION, uid))?.released?.at === before?.released?.at) tx.write('ZREM', RELEASED, uid);
  });
}

import { isDeepStrictEqual } from 'node:util';
import type { Problem } from '../contract/fields.ts';
import { isStoreDiskFull } from '../platform/store/errors.ts';
import { key } from '../platform/store/keys.ts';
import { signalApi } from '../platform/store/signals.ts';
import type { PageRequest, RecordPage, Store } from '../platform/store/store.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import { type ConversationEvent, changeConversation } from './change-conversation.ts';
import {
  CLOSING,
  CONVERSATION,
  CONVERSATION_LIST,
  CONVERSATION_UIDS,
  type ConversationRecord,
  LEASES,
  RELEASED,
} from './conversation-record.ts';
import { aboutOf, addToJournal } from './journal.ts';

// Whoever closes a conversation goes on to stop its work. After this long, the sweep does.
const LOST_CLOSE_MS = 2_000;
const AWAIT_HOST_MS = 86_400_000;

/** Its messages are the uids of conversations that have joined the machine, changed or left it. */
export function machineChannel(machine: string): string {
  return key('signals', 'machine', machine);
}

/** The topic for a conversation's monitors having been synced, qualified or stopped. */
export function monitorsTopic(uid: string): string {
  return `monitors/${uid}`;
}

/** Puts the change that an event makes into the transaction, and gives the conversation afterwards. */
export function applyToConversation(
  tx: Transaction,
  conversation: ConversationRecord,
  event: ConversationEvent,
): ConversationRecord {
  const { uid } = conversation;
  const { record, effects } = changeConversation(conversation, event, tx.now);
  tx.put(CONVERSATION, uid, record);

  const about = record === conversation ? undefined : aboutOf(record);
  const isNews = about && (conversation.revision === 0 || !isDeepStrictEqual(about, aboutOf(conversation)));
  if (isNews) addToJournal(tx, uid, { type: 'about', about });

  for (const effect of effects) {
    if (effect.type === 'renew_lease') renewLease(tx, record);
    // The host's next request makes the lease its own length again.
    if (effect.type === 'await_host') renewLease(tx, { ...record, leaseMs: Math.max(record.leaseMs, AWAIT_HOST_MS) });
    if (effect.type === 'signal_machine') tx.signal(machineChannel(effect.machine), uid);
    if (effect.type === 'signal_hold') for (const topic of [uid, monitorsTopic(uid)]) signalApi(tx, topic);
    if (effect.type === 'resume_wakes') tx.write('ZADD', RELEASED, tx.now.uptimeMs, uid);
    if (effect.type === 'close') tx.write('ZREM', LEASES, uid);
    if (effect.type === 'close' || effect.type === 'leave') {
      tx.write('ZADD', CLOSING, tx.now.uptimeMs + LOST_CLOSE_MS, uid);
      signalApi(tx, uid);
      signalApi(tx, monitorsTopic(uid));
    }
  }
  return record;
}

export function renewLease(tx: Transaction, { state, uid, leaseMs }: ConversationRecord): void {
  if (state === 'open') tx.write('RENEW', LEASES, uid, leaseMs);
}

/** For a request under its token. Undefined if it has ended. */
export async function useConversation(store: Store, uid: string): Promise<ConversationRecord | undefined> {
  const renewed = store.transact(async (tx) => {
    const conversation = await tx.read(CONVERSATION, uid);
    if (conversation) renewLease(tx, conversation);
    return conversation;
  });

  // On a full disk the clock of the leases stands still, and the caller may still read.
  const conversation = await renewed.catch((error: unknown) => {
    if (isStoreDiskFull(error)) return store.read(CONVERSATION, uid);
    throw error;
  });
  return conversation?.state === 'ended' ? undefined : conversation;
}

/** The latest life of the conversation that has this public id. */
export async function getConversation(store: Store, id: string): Promise<ConversationRecord | undefined> {
  const uid = await store.call<string | null>('HGET', CONVERSATION_UIDS, id);
  return uid === null ? undefined : store.read(CONVERSATION, uid);
}

export function listConversations(store: Store, page: PageRequest): Promise<RecordPage<ConversationRecord>> {
  return store.readPage(CONVERSATION, CONVERSATION_LIST, page);
}

/** Hosts know this code, and answer it by opening the conversation again. Here that resumes it. */
export const HOST_AWAY = {
  code: 'conversation_ended',
  message: 'The conversation is away, since its host left. Open it again to resume it.',
} as const;

/** Why a conversation that is not open can start nothing. */
export function notOpen(state: ConversationRecord['state'] | undefined): Problem {
  return state === 'terminated'
    ? { code: 'conversation_terminated', message: 'A tree monitor has terminated the conversation. Stop working.' }
    : { code: 'conversation_ended', message: 'The conversation has ended. Open it again, and use its new token.' };
}

import { CONVERSATION } from '../../conversations/conversation-record.ts';
import { aboutOf, JOURNAL, type JournalEntry, journalEntrySchema } from '../../conversations/journal.ts';
import { UnreadableState } from '../../platform/errors/failure.ts';
import { decode, keyOf } from '../../platform/store/record-type.ts';
import type { Store } from '../../platform/store/store.ts';
import { inBatches } from '../../platform/store/sweep.ts';
import type { Transaction } from '../../platform/store/transaction.ts';
import { changeSummary, newSummary } from './change-summary.ts';
import { HISTORY, NOT_ENDED, SUMMARY, type SummaryRecord } from './summary-record.ts';

export const MAX_SUMMARIES = 10_000;
const FOLDED_AT_ONCE = 500;

/** Folds what the journal holds now into the summaries. Any number of processes may do so at once. */
export async function foldJournal(store: Store): Promise<void> {
  for (let left = await store.call<number>('LLEN', JOURNAL); left > 0; left -= FOLDED_AT_ONCE) {
    await store.transactInTurn('history', (tx) => foldSome(tx));
  }
}

async function foldSome(tx: Transaction): Promise<void> {
  const count = Math.min(await tx.peek<number>('LLEN', JOURNAL), FOLDED_AT_ONCE);
  if (count === 0) return;

  // Only those are checked, or each entry that is added meanwhile would spoil the transaction.
  const texts = await tx.query<string[]>('LRANGE', JOURNAL, 0, count - 1);
  tx.write('LTRIM', JOURNAL, texts.length, -1);

  const byConversation = new Map<string, JournalEntry[]>();
  for (const entry of texts.flatMap((text) => readable(tx, text))) {
    if (!byConversation.get(entry.conversation)?.push(entry)) byConversation.set(entry.conversation, [entry]);
  }
  await Promise.all([...byConversation].map(([uid, entries]) => foldInto(tx, uid, entries)));
}

/** None for one that is damaged, which would else block the journal. */
function readable(tx: Transaction, text: string): JournalEntry[] {
  try {
    return [decode(journalEntrySchema, JOURNAL, text)];
  } catch (error) {
    if (!(error instanceof UnreadableState)) throw error;
    tx.warn({ cause: error.message }, 'An entry for history could not be read, and was dropped');
    return [];
  }
}

async function foldInto(tx: Transaction, uid: string, entries: JournalEntry[]): Promise<void> {
  const known = await tx.tryRead(SUMMARY, uid);
  // A summary that is damaged or newer is left as it is.
  if (!known && (await tx.peek<number>('EXISTS', keyOf(SUMMARY, uid))) > 0) return;

  const summary = known ?? (await beginSummary(tx, uid, entries));
  if (summary) tx.put(SUMMARY, uid, entries.reduce(changeSummary, summary));
}

/** Also for a conversation that began under an earlier release, or goes on after its summary was deleted. */
async function beginSummary(tx: Transaction, uid: string, entries: JournalEntry[]): Promise<SummaryRecord | undefined> {
  const [noted] = entries.flatMap(({ note }) => (note.type === 'about' ? note.about : []));
  if (noted) return newSummary(uid, noted);

  const conversation = await tx.tryRead(CONVERSATION, uid);
  return conversation && conversation.state !== 'ended' ? newSummary(uid, aboutOf(conversation)) : undefined;
}

/** Those that have changed since this wall time or have not ended, the latest first. */
export async function readHistory(store: Store, since = 0): Promise<SummaryRecord[]> {
  const uids = await store.call<string[]>('ZREVRANGEBYSCORE', HISTORY, '+inf', since);
  const summaries = await store.readMany(SUMMARY, uids);
  return summaries.sort((left, right) => right.updatedAt - left.updatedAt);
}

/** Removes those that ended too long ago, and the oldest past the bound. Gives how many. */
export async function expireHistory(store: Store, keptMs: number): Promise<number> {
  const dueBy = store.clock.now().wallMs - keptMs;
  const [due, total] = await Promise.all([
    store.call<string[]>('ZRANGEBYSCORE', HISTORY, '-inf', dueBy),
    store.call<number>('ZCARD', HISTORY),
  ]);

  const excess = total - MAX_SUMMARIES;
  const uids =
    excess > due.length
      ? await store.call<string[]>('ZRANGEBYSCORE', HISTORY, '-inf', NOT_ENDED - 1, 'LIMIT', 0, excess)
      : due;
  await removeSummaries(store, uids);
  return uids.length;
}

/** Those of each life of one conversation, or else all. Gives how many. */
export async function deleteHistory(store: Store, id?: string): Promise<number> {
  const uids =
    id === undefined
      ? await store.call<string[]>('ZRANGE', HISTORY, 0, -1)
      : (await readHistory(store)).flatMap(({ uid, about }) => (about.id === id ? uid : []));
  await removeSummaries(store, uids);
  return uids.length;
}

/** They are not read, so that one which is damaged goes too. */
function removeSummaries(store: Store, uids: string[]): Promise<void> {
  return inBatches(uids, (uid) =>
    store.transact((tx) => {
      tx.write('DEL', keyOf(SUMMARY, uid));
      tx.write('ZREM', HISTORY, uid);
    }),
  );
}

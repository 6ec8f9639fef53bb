// A start ends in one of two ways. It is announced: its receipt may go out, and it shows in lists. Or it is refused, and
// leaves no record.

import type { Problem } from '../contract/fields.ts';
import { CONVERSATION, type ConversationRecord } from '../conversations/conversation-record.ts';
import { applyToConversation, HOST_AWAY, notOpen } from '../conversations/stored-conversations.ts';
import { STORE_FORMAT } from '../platform/format.ts';
import type { Store } from '../platform/store/store.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import { applyToWatch, startsQueue } from './apply-to-watch.ts';
import { type NewWatch, newWatch } from './change-watch.ts';
import { type LiveMachine, MACHINE, readLiveMachines } from './machine-record.ts';
import { idempotencyKeysOf, refusalKey, WATCH, watchesOf } from './watch-indexes.ts';
import { isAnnounced, type WatchRecord } from './watch-record.ts';

export interface StartJob {
  format: number;
  watchId: string;
  sealed: string;
}

export interface Admission {
  watch: Omit<NewWatch, 'conversationId' | 'machine' | 'run'>;
  maxPerConversation: number;
  /** A refusal that the caller has already found. It applies unless this repeats an earlier start. */
  refusal?: Problem;
}

export type StartResult = { watch: WatchRecord } | { refusal: Problem };

function refuse(code: string, message: string): { refusal: Problem } {
  return { refusal: { code, message } };
}

/** Checks the limits and takes a slot, in one step. For a repeated key it gives the earlier watch instead. */
export function admitStart(store: Store, admission: Admission): Promise<StartResult> {
  const { watch: fields, maxPerConversation } = admission;

  return store.transact(async (tx) => {
    const conversation = await tx.read(CONVERSATION, fields.conversation);
    if (conversation?.state !== 'open') return { refusal: notOpen(conversation?.state) };
    if (conversation.away) return { refusal: HOST_AWAY };

    const earlier = await findEarlier(tx, fields);
    if (earlier) return earlier;
    if (admission.refusal) return { refusal: admission.refusal };

    const machine = await chooseMachine(tx, conversation);
    if ('refusal' in machine) return machine;
    if (fields.hostSandbox && !machine.knowsHostSandbox) {
      const cause = `The watcher on machine "${machine.name}" is too old to apply a host's sandbox.`;
      return refuse('sandbox_unavailable', `${cause} Upgrade it. Nothing was run.`);
    }

    const [inConversation, onMachine] = await Promise.all([
      countBelow(tx, watchesOf('conversation', conversation.uid, 'live'), maxPerConversation),
      countBelow(tx, watchesOf('machine', machine.name, 'live'), machine.maxActive),
    ]);
    if (inConversation >= maxPerConversation) {
      const message = `This conversation has ${inConversation} of ${maxPerConversation} watches. Stop one first.`;
      return refuse('monitor_conversation_capacity', message);
    }
    if (onMachine >= machine.maxActive) {
      const load = `Machine "${machine.name}" has ${onMachine} of ${machine.maxActive} watches.`;
      return refuse('monitor_capacity', `${load} Stop one or wait for one to end, or raise monitors.maxActive.`);
    }

    const watch = newWatch(
      { ...fields, conversationId: conversation.id, machine: machine.name, run: machine.run },
      tx.now,
    );
    applyToConversation(tx, conversation, { type: 'pinned', machine: machine.name });
    tx.put(WATCH, watch.id, watch);
    tx.set({ isNewWork: true });
    return { watch };
  });
}

/** Hands an admitted start to its machine. To do so twice runs nothing twice. */
export function queueStart(store: Store, { id, machine }: WatchRecord, sealed: string): Promise<unknown> {
  const job: StartJob = { format: STORE_FORMAT, watchId: id, sealed };
  return store.queues.use(startsQueue(machine), (queue) => queue.add('start', job, { jobId: id }));
}

/** The start as it stands. Past its deadline, one that no watcher has claimed is withdrawn for good. */
export function checkStart(store: Store, id: string): Promise<StartResult> {
  return store
    .transact(async (tx) => {
      const stored = await tx.read(WATCH, id);
      const watch = stored && !isAnnounced(stored) ? await applyToWatch(store, tx, stored, { type: 'due' }) : stored;
      if (watch) return { watch };
      if (stored) return undefined;

      const refusal = await tx.peek<string | null>('GET', refusalKey(id));
      if (refusal !== null) return { refusal: JSON.parse(refusal) };
      return refuse('monitor_store_error', 'Redis lost this start, and it will not run later. Try again.');
    })
    .then((result) => result ?? checkStart(store, id));
}

/** Only one call ever answers true for a watch. */
export function claimStart(
  store: Store,
  { id, run, startBy }: { id: string; run: string; startBy: number },
): Promise<boolean> {
  return store.transact(async (tx) => {
    const watch = await tx.read(WATCH, id);
    if (!watch || (await applyToWatch(store, tx, watch, { type: 'claimed', run, startBy })) === watch) return false;

    // Its caller may have been told that it will not run later than this.
    tx.set({ before: startBy });
    return true;
  });
}

/** Whether a start with this fingerprint of an Idempotency-Key would be taken for a repeat. */
export async function hasStarted(store: Store, conversation: string, key: string): Promise<boolean> {
  const id = await store.call<string | null>('HGET', idempotencyKeysOf(conversation), key);
  return id !== null && (await store.read(WATCH, id)) !== undefined;
}

async function findEarlier(
  tx: Transaction,
  { conversation, idempotency }: Admission['watch'],
): Promise<StartResult | undefined> {
  const id = idempotency && (await tx.query<string | null>('HGET', idempotencyKeysOf(conversation), idempotency.key));
  const watch = id ? await tx.read(WATCH, id) : undefined;
  if (!watch) return undefined;
  if (watch.idempotency?.request === idempotency?.request) return { watch };

  const message = 'This Idempotency-Key was used for a start with other arguments. Give each start a key of its own.';
  return refuse('idempotency_conflict', message);
}

async function chooseMachine(
  tx: Transaction,
  { machine: name }: ConversationRecord,
): Promise<LiveMachine | { refusal: Problem }> {
  const unavailable = (message: string): { refusal: Problem } => refuse('machine_unavailable', message);

  if (name !== undefined) {
    const machine = await tx.read(MACHINE, name);
    if (machine?.state === 'live') return machine;
    return unavailable(`No watcher is running on machine "${name}". Start it, or name another "machine".`);
  }

  const [only, another] = await readLiveMachines(tx);
  if (another) return unavailable('Several machines are live. Set the conversation\'s "machine" to one of them.');
  return only ?? unavailable('No watcher is running. Start one, then try again.');
}

/** Other starts may change the count before the commit, as long as it stays below the limit. */
async function countBelow(tx: Transaction, set: string, limit: number): Promise<number> {
  const count = await tx.peek<number>('SCARD', set);
  if (count < limit) tx.require({ read: ['SCARD', set], below: limit });
  return count;
}

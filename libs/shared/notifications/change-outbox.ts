import type { Change } from '../platform/store/record-type.ts';
import { countOf, type Item, type Message, type Outbox } from './outbox-record.ts';
import { composeAt, dueAt, isUrgent, nextGap, retryDelayMs } from './timing.ts';

export const MAX_PENDING = 100;
/** With more conversations pending, they all share one message. */
const MAX_SEPARATE = 3;
/** No more are made while this many wait. The second bound keeps room for holds. */
const MAX_MESSAGES = { routine: 3, urgent: 10 };
/** A message that keeps failing may itself be the cause, so later ones get a try after this many. */
const TRIES_ALONE = 5;
/** A message is dropped once it has failed this often between others that the place took. */
const MAX_REFUSALS = 10;

export type OutboxEvent =
  | { type: 'added'; items: Item[] }
  /** A worker has started, perhaps with the variable that the place lacked. */
  | { type: 'restarted' }
  /** A worker that is stopping waits for no gap and no backoff. */
  | { type: 'claimed'; attemptId: string; leaseMs: number; isStopping: boolean }
  | { type: 'settled'; attemptId: string; failure?: string };

export type OutboxEffect =
  | { type: 'send'; message: Message }
  | { type: 'sent'; message: Message }
  | { type: 'failed'; reason: string; times: number }
  | { type: 'recovered' }
  | { type: 'began_losing' };

type Changed = Change<Outbox, OutboxEffect>;

export function emptyOutbox(id: string): Outbox {
  return { id, pending: [], lost: 0, messages: [] };
}

export function changeOutbox(outbox: Outbox, event: OutboxEvent, now: number): Changed {
  switch (event.type) {
    case 'added':
      return add(outbox, event.items);
    case 'restarted':
      return { record: retryBy(outbox, now), effects: [] };
    case 'claimed':
      return claim(outbox, event, now);
    case 'settled':
      return settle(outbox, event, now);
  }
}

function add(outbox: Outbox, items: Item[]): Changed {
  let { pending, lost } = outbox;

  for (const item of items) {
    const same = pending.find(({ fingerprint }) => fingerprint === item.fingerprint);
    pending = same
      ? pending.map((one) => (one === same ? { ...same, count: same.count + item.count } : one))
      : [...pending, item];

    const dropped = pending.length > MAX_PENDING ? leastNeeded(pending) : undefined;
    pending = pending.filter((one) => one !== dropped);
    lost += dropped?.count ?? 0;
  }

  const record = { ...outbox, pending, lost };
  return { record: items.some(isUrgent) ? retryForUrgent(record) : record, effects: losing(outbox, lost) };
}

/** The oldest denial or notice of the conversation that has most, so that one flood pushes out nothing else. */
function leastNeeded(pending: Item[]): Item | undefined {
  const routine = pending.filter((item) => !isUrgent(item));
  const blind = pending.filter(({ kind }) => kind === 'blind');
  const candidates = [routine, blind].find(({ length }) => length > 0) ?? pending;
  const [largest] = byConversation(candidates).sort((left, right) => right.length - left.length);
  return largest?.[0];
}

function claim(outbox: Outbox, event: Extract<OutboxEvent, { type: 'claimed' }>, now: number): Changed {
  const { attemptId, leaseMs, isStopping } = event;
  const isDue = (dueAt(outbox) ?? Number.POSITIVE_INFINITY) <= now;
  if (!isDue && (outbox.lease || !isStopping)) return { record: outbox, effects: [] };

  const mayCompose = isStopping ? outbox.pending.length > 0 : (composeAt(outbox) ?? Number.POSITIVE_INFINITY) <= now;
  const record = mayCompose && hasRoom(outbox) ? compose(outbox, attemptId, now) : outbox;

  const [message] = record.messages;
  if (!message) return { record: isDue ? undefined : outbox, effects: [] };
  return { record: { ...record, lease: { attemptId, until: now + leaseMs } }, effects: [{ type: 'send', message }] };
}

/** While a place is down, what is new mostly stays pending, and so becomes one message afterwards. */
function hasRoom({ pending, messages }: Outbox): boolean {
  if (pending.some(isUrgent)) return messages.length < MAX_MESSAGES.urgent;
  return messages.length < MAX_MESSAGES.routine && messages.every(({ tries }) => tries >= TRIES_ALONE);
}

function compose(outbox: Outbox, attemptId: string, now: number): Outbox {
  const groups = byConversation(outbox.pending);
  const made = (groups.length > MAX_SEPARATE ? [outbox.pending] : groups).map(
    (items, index): Message => ({
      id: `ntf_${attemptId}${index}`,
      items,
      lost: index === 0 ? outbox.lost : 0,
      tries: 0,
      refusals: 0,
    }),
  );

  const urgent = made.filter(({ items }) => items.some(isUrgent));
  const messages = [...urgent, ...outbox.messages, ...made.filter((message) => !urgent.includes(message))];
  return { ...outbox, pending: [], lost: 0, messages, composedAt: now, gap: nextGap(outbox, now) };
}

function settle(outbox: Outbox, event: Extract<OutboxEvent, { type: 'settled' }>, now: number): Changed {
  const { lease, failure, ...rest } = outbox;
  const [message, ...others] = outbox.messages;
  if (!message || lease?.attemptId !== event.attemptId) return { record: outbox, effects: [] };

  const reason = event.failure;
  if (reason === undefined) {
    const sent: OutboxEffect = { type: 'sent', message };
    return { record: { ...rest, messages: others }, effects: failure ? [sent, { type: 'recovered' }] : [sent] };
  }

  const times = (failure?.times ?? 0) + 1;
  const failed: OutboxEffect = { type: 'failed', reason, times };
  const tried = { ...message, tries: message.tries + 1, refusals: message.refusals + (failure ? 0 : 1) };
  if (tried.refusals >= MAX_REFUSALS) {
    const lost = outbox.lost + message.lost + countOf(message.items);
    return { record: { ...rest, messages: others, lost }, effects: [failed, ...losing(outbox, lost)] };
  }

  const record = {
    ...rest,
    messages: [...others, tried],
    failure: { times, reason, retryAt: now + retryDelayMs(times) },
  };
  return { record: hasRoom(record) ? retryForUrgent(record) : record, effects: [failed] };
}

/** The place may be back, and a hold must not wait out a long backoff. */
function retryForUrgent(outbox: Outbox): Outbox {
  const at = outbox.pending.some(isUrgent) ? composeAt(outbox) : undefined;
  return at === undefined ? outbox : retryBy(outbox, at);
}

function retryBy(outbox: Outbox, at: number): Outbox {
  const { failure } = outbox;
  return failure && failure.retryAt > at ? { ...outbox, failure: { ...failure, retryAt: at } } : outbox;
}

function losing(before: Outbox, lost: number): OutboxEffect[] {
  return before.lost === 0 && lost > 0 ? [{ type: 'began_losing' }] : [];
}

export function byConversation<One extends Pick<Item, 'conversation'>>(items: One[]): One[][] {
  const conversations = new Set(items.map(({ conversation }) => conversation));
  return [...conversations].map((uid) => items.filter(({ conversation }) => conversation === uid));
}

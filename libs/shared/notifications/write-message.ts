// Puts a message into words: which project, what happened, and what to type.

import type { Seal } from '../platform/crypto/seal.ts';
import { typedWord } from '../platform/text/shell-word.ts';
import { isoTime } from '../platform/time/iso-time.ts';
import { byConversation } from './change-outbox.ts';
import { countOf, type Item, type Message, type Words, wordsPlace } from './outbox-record.ts';
import { commandFor } from './what-to-type.ts';

const MOST_URGENT_FIRST: Item['kind'][] = ['hold', 'terminate', 'blind', 'config', 'watch_ended', 'notify', 'deny'];
const MAX_CONVERSATIONS = 10;
const MAX_ITEMS = { alone: 8, amongOthers: 2 };
/** A message that is sent later than this says when each thing happened. */
const LATE_MS = 5 * 60_000;

/** What a webhook or a command gets. Besides `text`, the fields are those of its most urgent item. */
export interface Payload {
  id: string;
  kind: Item['kind'] | 'test';
  text: string;
  at: string;
  conversationId: string | null;
  monitor?: string;
}

type Opened = Item & Words;

export function writeMessage({ id, items, lost }: Message, seal: Seal, wallMs: number): Payload {
  const rank = ({ kind }: Item): number => MOST_URGENT_FIRST.indexOf(kind);
  const opened = items
    .map(
      (item): Opened => ({ conversationId: null, ...item, ...seal.open(wordsPlace(item.conversation), item.sealed) }),
    )
    .sort((left, right) => rank(left) - rank(right));
  const [first] = opened;
  if (!first) throw new Error('A message has no items');

  const groups = byConversation(opened);
  const maxItems = groups.length > 1 ? MAX_ITEMS.amongOthers : MAX_ITEMS.alone;
  const unnamed = groups.length - MAX_CONVERSATIONS;
  const conversations = groups.filter(([item]) => item?.kind !== 'config').length;
  const paragraphs = [
    conversations > 1 && `${conversations} conversations need attention.`,
    ...groups.slice(0, MAX_CONVERSATIONS).map((group) => aboutConversation(group, maxItems, wallMs)),
    unnamed > 0 && `And ${unnamed} more. To see them: wakeful history`,
    lost > 0 && `${lost} more ${lost === 1 ? 'notification was' : 'notifications were'} dropped unsent.`,
  ];

  const { kind, at, conversationId, monitor } = first;
  return { id, kind, text: paragraphs.filter(Boolean).join('\n\n'), at: isoTime(at), conversationId, monitor };
}

function aboutConversation(items: Opened[], maxItems: number, wallMs: number): string {
  const { conversationId: id, project, isLabel } = items[0] ?? {};
  const shown = items.slice(0, maxItems);
  const more = countOf(items.slice(maxItems));

  const nameless = items[0]?.kind === 'config' ? 'Wakeful' : 'a conversation that is gone';
  const name = id ? typedWord(id) : nameless;
  return [
    isLabel ? project : project ? `${project} (${name})` : name,
    ...shown.map((item) => whatHappened(item, wallMs)),
    ...(more > 0 ? [`And ${more} more.`] : []),
    ...new Set(id ? shown.map((item) => whatToType(item, id)) : []),
  ].join('\n');
}

function whatHappened({ kind, monitor, message, count, at, hasNoAgent }: Opened, wallMs: number): string {
  const what = {
    hold: `Held by ${monitor}`,
    terminate: `Terminated by ${monitor}`,
    blind: monitor
      ? `The guard ${monitor} is blind`
      : 'Its host stopped answering in the middle of a turn, so the agent may be running unguarded',
    config: 'An edit was not applied',
    watch_ended: `A durable watch has ended${hasNoAgent ? '' : ', and its agent has not been told'}`,
    notify: `Notice from ${monitor}`,
    deny: `A call was denied by ${monitor}`,
  }[kind];

  const notes = [count > 1 && `${count} times`, wallMs - at > LATE_MS && isoTime(at)].filter(Boolean);
  return `${what}${notes.length > 0 ? ` (${notes.join(', from ')})` : ''}${message ? `: ${message}` : '.'}`;
}

function whatToType({ kind, monitor, hasNoAgent, resume }: Opened, id: string): string {
  const word = typedWord(id);

  if (kind === 'hold') return `To let it go on: ${commandFor('release', id)}`;
  if (kind === 'terminate') return `To see why: ${commandFor('outcome', id)}`;
  if (kind === 'watch_ended' && hasNoAgent) return `To read its output: wakeful monitors output ${monitor}`;
  if (kind === 'watch_ended') return `Resume the conversation, and its agent will be told: ${resume ?? word}`;
  if (!monitor) return `Check on the agent. To see its guards: wakeful monitors list --conversation ${word}`;
  return `To see more: wakeful monitors get ${typedWord(monitor)} --conversation ${word}`;
}

// Every decision about a summary, and its bounds.

import type { About, JournalEntry, Note } from '../../conversations/journal.ts';
import type { SummaryRecord } from './summary-record.ts';

export const MAX_WATCHES = 50;
export const MAX_ACTIONS = 100;
export const MAX_HOURS = 240;
const HOUR_MS = 3_600_000;
const GRAVE_KINDS = ['hold', 'release', 'terminate'];

type NoteOf<Type> = Extract<Note, { type: Type }>;
type Watch = SummaryRecord['watches'][number];
type Action = SummaryRecord['actions'][number];

export function newSummary(uid: string, about: About): SummaryRecord {
  const spent = { inputTokens: 0, outputTokens: 0, unpricedTokens: 0, costNanoUsd: 0, monitorCostNanoUsd: 0 };
  const lists = { hours: [], watches: [], watchesLeftOut: 0, actions: [], actionsLeftOut: 0 };
  return { uid, about, updatedAt: about.openedAt, spent, ...lists };
}

export function changeSummary(summary: SummaryRecord, { at, note }: JournalEntry): SummaryRecord {
  return { ...summary, ...changesOf(summary, note, at), updatedAt: Math.max(summary.updatedAt, at) };
}

function changesOf(summary: SummaryRecord, note: Note, at: number): Partial<SummaryRecord> {
  switch (note.type) {
    case 'about':
      return { about: note.about };
    case 'spent':
      return addSpending(summary, note, at);
    case 'watch':
      return putWatch(summary, note);
    case 'person_told':
      return markTold(summary, note);

    case 'acted': {
      const all = [...summary.actions, ...note.actions.map((action) => ({ ...action, at }))];
      const actions = keepMost(all, MAX_ACTIONS, ({ kind, shadow }) => GRAVE_KINDS.includes(kind) && !shadow);
      return { actions, actionsLeftOut: summary.actionsLeftOut + all.length - actions.length };
    }

    case 'directive_settled': {
      const settle = (action: Action): Action =>
        action.directiveId === note.directiveId ? { ...action, outcome: note.outcome, directiveId: undefined } : action;
      return { actions: summary.actions.map(settle) };
    }
  }
}

function addSpending({ spent, hours }: SummaryRecord, note: NoteOf<'spent'>, at: number): Partial<SummaryRecord> {
  const sums = { ...spent };
  for (const [name, amount] of Object.entries(note.spent)) sums[name as keyof typeof sums] += amount;

  const cost = (note.spent.costNanoUsd ?? 0) + (note.spent.monitorCostNanoUsd ?? 0);
  if (cost === 0) return { spent: sums };

  const byHour = new Map(hours);
  const hour = at - (at % HOUR_MS);
  const sorted = [...byHour.set(hour, (byHour.get(hour) ?? 0) + cost)].sort(([left], [right]) => left - right);

  // The hours must still add up to the total, so the oldest is counted with the next.
  const [oldest, next, ...rest] = sorted;
  const isOver = oldest && next && sorted.length > MAX_HOURS;
  return { spent: sums, hours: isOver ? [[next[0], next[1] + oldest[1]], ...rest] : sorted };
}

function putWatch({ watches, watchesLeftOut }: SummaryRecord, { watch }: NoteOf<'watch'>): Partial<SummaryRecord> {
  const known = watches.find(({ monitorId }) => monitorId === watch.monitorId);
  const all = known ? watches.map((one) => (one === known ? { ...known, ...watch } : one)) : [...watches, watch];

  // Those that have not settled stay, or their next note would count them twice. The limit on live watches bounds them.
  const settled = all.filter(({ terminalOutcome }) => terminalOutcome !== undefined);
  const kept = new Set(keepMost(settled, MAX_WATCHES, isNotable));
  const remaining = all.filter((one) => one.terminalOutcome === undefined || kept.has(one));
  return { watches: remaining, watchesLeftOut: watchesLeftOut + all.length - remaining.length };
}

function isNotable({ durable, droppedLines, unknownWakes, countsIncomplete }: Watch): boolean {
  return durable || droppedLines + unknownWakes > 0 || countsIncomplete;
}

function markTold(
  summary: SummaryRecord,
  { kind, monitor, from, count }: NoteOf<'person_told'>,
): Partial<SummaryRecord> {
  if (kind === 'watch_ended') {
    return { watches: summary.watches.map((one) => (one.monitorId === monitor ? { ...one, personTold: true } : one)) };
  }

  // Where nobody can be asked, an `ask` is notified as the denial that it becomes.
  const kinds = kind === 'deny' ? ['deny', 'ask'] : [kind];
  const told = summary.actions
    .filter(
      (action) => kinds.includes(action.kind) && action.monitor === monitor && !action.shadow && action.at >= from,
    )
    .slice(0, count);
  return { actions: summary.actions.map((one) => (told.includes(one) ? { ...one, personTold: true } : one)) };
}

/** Drops the oldest, and those that matter only once no others are left. */
function keepMost<Item>(items: Item[], most: number, matters: (item: Item) => boolean): Item[] {
  if (items.length <= most) return items;

  const dropped = new Set([...items.filter((item) => !matters(item)), ...items.filter(matters)].slice(0, -most));
  return items.filter((item) => !dropped.has(item));
}

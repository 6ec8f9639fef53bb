// What history is to keep is added to one list, in the transaction that makes it true. The API folds that list into the
// summaries. A transaction that wrote a summary itself would spoil every other one of its conversation.

import { z } from 'zod';
import { ACTION_OUTCOMES } from '../contract/monitors.ts';
import { key } from '../platform/store/keys.ts';
import { encode } from '../platform/store/record-type.ts';
import type { Transaction } from '../platform/store/transaction.ts';
import { storedSettings } from './conversation-of.ts';
import { awayOf, type ConversationRecord, holdOf } from './conversation-record.ts';

/** A list, oldest first. */
export const JOURNAL = key('history-journal');

// Every time here is a wall time. Nothing is sealed, so nothing may quote a command, an output or a tree.

export const aboutSchema = z.object({
  id: z.string(),
  label: z.string().optional(),
  workspace: z.string().optional(),
  channel: z.string(),
  state: z.enum(['open', 'terminated', 'ended']),
  isHeld: z.boolean(),
  isAway: z.boolean(),
  openedAt: z.number(),
  endedAt: z.number().optional(),
  endReason: z.string().optional(),
});

export const watchNoteSchema = z.object({
  monitorId: z.string(),
  description: z.string(),
  durable: z.boolean(),
  state: z.string(),
  exitCode: z.number().optional(),
  signal: z.string().optional(),
  startedAt: z.number(),
  endedAt: z.number().optional(),
  droppedLines: z.number(),
  unknownWakes: z.number(),
  countsIncomplete: z.boolean(),
  terminalOutcome: z.string().optional(),
});

export const actionNoteSchema = z.object({
  kind: z.string(),
  monitor: z.string().optional(),
  outcome: z.enum(ACTION_OUTCOMES),
  shadow: z.boolean().optional(),
  exception: z.string().optional(),
  /** That of the directive which tells the agent, while its outcome is pending. */
  directiveId: z.string().optional(),
});

export const spendingSchema = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  unpricedTokens: z.number(),
  costNanoUsd: z.number(),
  monitorCostNanoUsd: z.number(),
});

const noteSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('about'), about: aboutSchema }),
  z.object({ type: z.literal('watch'), watch: watchNoteSchema }),
  z.object({ type: z.literal('spent'), spent: spendingSchema.partial() }),
  z.object({ type: z.literal('acted'), actions: z.array(actionNoteSchema) }),
  z.object({ type: z.literal('directive_settled'), directiveId: z.string(), outcome: z.enum(ACTION_OUTCOMES) }),
  /** Of `count` things of this kind, the first of which happened at `from`. `monitor` may be a watch's id. */
  z.object({
    type: z.literal('person_told'),
    kind: z.string(),
    monitor: z.string().optional(),
    from: z.number(),
    count: z.number(),
  }),
]);

export const journalEntrySchema = z.object({ conversation: z.string(), at: z.number(), note: noteSchema });

export type About = z.output<typeof aboutSchema>;
export type WatchNote = z.output<typeof watchNoteSchema>;
export type ActionNote = z.output<typeof actionNoteSchema>;
export type Note = z.output<typeof noteSchema>;
export type JournalEntry = z.output<typeof journalEntrySchema>;

/** `conversation` is a uid. */
export function addToJournal(tx: Transaction, conversation: string, note: Note): void {
  tx.write('RPUSH', JOURNAL, encode({ conversation, at: tx.now.wallMs, note } satisfies JournalEntry));
}

export function aboutOf(record: ConversationRecord): About {
  const { label, workspace, channel = 'api' } = storedSettings(record);
  const ended = record.state === 'ended' ? record : undefined;

  return {
    id: record.id,
    label,
    workspace,
    channel,
    state: record.state,
    isHeld: holdOf(record) !== undefined,
    isAway: awayOf(record) !== undefined,
    openedAt: record.openedAt.wallMs,
    endedAt: ended?.endedAt,
    endReason: ended?.endReason,
  };
}

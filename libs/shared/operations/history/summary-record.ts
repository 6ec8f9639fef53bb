import { z } from 'zod';
import { aboutSchema, actionNoteSchema, spendingSchema, watchNoteSchema } from '../../conversations/journal.ts';
import { inSchedule } from '../../platform/store/indexes.ts';
import { key } from '../../platform/store/keys.ts';
import type { RecordType } from '../../platform/store/record-type.ts';

/** The place in `HISTORY` of a conversation that has not ended. It is in every period, and never expires. */
export const NOT_ENDED = Number.MAX_SAFE_INTEGER;

/** Every summary, by the wall time of its last change. */
export const HISTORY = key('history');

const told = { personTold: z.literal(true).optional() };

const summaryRecordSchema = z.object({
  /** The conversation's. */
  uid: z.string(),
  about: aboutSchema,
  updatedAt: z.number(),
  spent: spendingSchema,
  /** The start of an hour, and the billionths of a dollar that were spent in it. Oldest first. */
  hours: z.array(z.tuple([z.number(), z.number()])),
  watches: z.array(watchNoteSchema.extend(told)),
  watchesLeftOut: z.number(),
  actions: z.array(actionNoteSchema.extend({ at: z.number(), ...told })),
  actionsLeftOut: z.number(),
});

export type SummaryRecord = z.output<typeof summaryRecordSchema>;

export const SUMMARY: RecordType<SummaryRecord> = {
  kind: 'summary',
  schema: summaryRecordSchema,
  indexes: ({ uid, about, updatedAt }) => [inSchedule(HISTORY, uid, about.state === 'ended' ? updatedAt : NOT_ENDED)],
};

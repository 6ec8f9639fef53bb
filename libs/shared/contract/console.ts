import { z } from 'zod';
import { conversationSchema } from './conversations.ts';
import { count, openSet, time } from './fields.ts';
import { machineSchema, statusSchema } from './machines.ts';
import { monitorSchema } from './monitors.ts';
import { watchSchema, watchState } from './watches.ts';

export const overviewSchema = z
  .object({
    now: time,
    status: statusSchema,
    machines: z.array(machineSchema),
    openConversations: count,
    attention: z.object({
      watches: z.array(watchSchema).describe('They have lost lines or a wake, or their watcher. Latest first.'),
      monitors: z.array(monitorSchema).describe('They are failing, or their file is broken.'),
      held: z.array(conversationSchema).describe('They wait for a person. Latest first.'),
      leftOut: count,
    }),
  })
  .meta({ id: 'Overview' });

const settled = {
  at: time.describe('When it settled.'),
  agentId: z.string(),
  outcome: openSet(['steered', 'follow_up', 'gone', 'unknown', 'dropped', 'skipped']),
};

export const timelineEntrySchema = z
  .union([
    z.object({
      ...settled,
      kind: z.literal('wake'),
      monitorId: z.string(),
      description: z.string(),
      lines: count,
      ending: watchState.nullable().describe('For a terminal wake.'),
      silent: z.boolean(),
    }),
    z.object({
      ...settled,
      kind: z.enum(['inject', 'interrupt', 'terminate']),
      monitor: z.string(),
      message: z.string(),
    }),
  ])
  .meta({ id: 'Moment' });

export const consoleLinkSchema = z.object({
  path: z.string().describe("Open it in a browser, after the service's address. It works once."),
  expiresAt: time,
});

/** Some of those that fit a search, and how many fit in all. */
export interface Found<Item> {
  items: Item[];
  total: number;
}

export function foundOf<Item>(item: z.ZodType<Item>): z.ZodType<Found<Item>> {
  return z.object({ items: z.array(item), total: count });
}

export type Overview = z.output<typeof overviewSchema>;
export type Moment = z.output<typeof timelineEntrySchema>;
export type ConsoleLink = z.output<typeof consoleLinkSchema>;

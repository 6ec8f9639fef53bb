import { z } from 'zod';
import { count, openSet, time } from './fields.ts';

const usage = { inputTokens: count, outputTokens: count, costUsd: z.number() };

const entrySchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message'), role: z.string(), text: z.string() }),
  z.object({ type: z.literal('tool_call'), callId: z.string(), tool: z.string(), input: z.string() }),
  z.object({ type: z.literal('tool_result'), callId: z.string(), output: z.string(), isError: z.boolean() }),
]);

const agentSchema = z.object({
  agentId: z.string(),
  parentId: z.string().nullable(),
  agentType: z.string().nullable(),
  state: openSet(['running', 'idle', 'ended']),
  task: z.string().optional().describe('Not shown to operators.'),
  ...usage,
  quietSeconds: count.describe('The time since it last acted.'),
  recent: z.array(entrySchema).describe('Its latest messages, calls and results, oldest first. Empty for operators.'),
  entriesLeftOut: count,
});

export const snapshotSchema = z
  .object({
    totals: z.object({
      events: count,
      agents: count,
      agentsAlive: count,
      messages: count,
      toolCalls: count,
      toolErrors: count,
      ...usage,
      elapsedSeconds: count,
    }),
    watches: z.array(
      z.object({ monitorId: z.string(), agentId: z.string(), description: z.string(), startedAt: time }),
    ),
    watchesLeftOut: count,
    agents: z.array(agentSchema),
    agentsLeftOut: count,
  })
  .meta({ id: 'Snapshot' });

export type Entry = z.output<typeof entrySchema>;
export type Snapshot = z.output<typeof snapshotSchema>;

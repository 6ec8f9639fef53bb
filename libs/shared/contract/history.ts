import { z } from 'zod';
import { count, openSet, time } from './fields.ts';
import { ACTIONS, actionOutcome } from './monitors.ts';
import { watchState } from './watches.ts';

const personTold = z.boolean().describe('A place in `notify` has taken a message about it.');

const watchSummarySchema = z.object({
  monitorId: z.string(),
  description: z.string(),
  durable: z.boolean(),
  state: watchState,
  exitCode: z.int().optional(),
  signal: z.string().optional(),
  startedAt: time,
  endedAt: time.optional(),
  droppedLines: count.describe('Lines that were lost. Those that wake_on "exit" leaves out are no loss.'),
  unknownWakes: count.describe('Wakes that may not have reached the agent.'),
  countsIncomplete: z.boolean().describe('Its watcher was lost, and with it any lines not yet counted.'),
  terminalOutcome: z.string().optional().describe('What became of the wake that told its ending.'),
  personTold,
});

const actionSummarySchema = z.object({
  kind: openSet([...ACTIONS, 'finding', 'release', 'blind']),
  at: time,
  monitor: z.string().optional().describe('Absent where the host itself stopped answering.'),
  outcome: actionOutcome,
  shadow: z.boolean().optional().describe('A shadow would have done it.'),
  exception: z.string().optional().describe("The name of a termination's exception."),
  personTold,
});

const needSchema = z.object({ text: z.string(), command: z.string() });

export const summarySchema = z
  .object({
    id: z.string().describe("The conversation's. Each life of an id has a summary of its own."),
    label: z.string().optional(),
    workspace: z.string().optional(),
    channel: z.string(),
    state: openSet(['open', 'held', 'away', 'terminated', 'ended']),
    endReason: z.string().optional(),
    openedAt: time,
    updatedAt: time,
    endedAt: time.optional(),
    inputTokens: count,
    outputTokens: count,
    unpricedTokens: count,
    costUsd: z.number().describe("Its agents'."),
    monitorCostUsd: z.number().describe("Its monitors' own models'."),
    costByHour: z.array(z.object({ at: time, costUsd: z.number() })).describe('Both together, oldest first.'),
    watches: z.array(watchSummarySchema),
    watchesLeftOut: count,
    actions: z.array(actionSummarySchema).describe('Oldest first.'),
    actionsLeftOut: count,
    needs: z.array(needSchema).describe('What still waits for a person, each with the command to type.'),
  })
  .meta({ id: 'Summary' });

export const historySchema = z.object({ items: z.array(summarySchema) });

export const historyDeletionSchema = z.object({ deleted: count });

export type Summary = z.output<typeof summarySchema>;
export type WatchSummary = z.output<typeof watchSummarySchema>;
export type ActionSummary = z.output<typeof actionSummarySchema>;
export type Need = z.output<typeof needSchema>;

import { z } from 'zod';
import { count, openSet, problemSchema, systemText, text, time } from './fields.ts';
import { hostSandboxSchema } from './host-sandbox.ts';
import { checkMonitorArguments, monitorFields } from './tools.ts';

const MAX_ENV_VALUE_BYTES = 100_000;
const MAX_ENV_VARIABLES = 2_000;
const MAX_SECRET_BYTES = 10_000;
const MAX_SECRETS = 100;

export const ENDING_STATES = [
  'exited',
  'matched',
  'source_ended',
  'timed_out',
  'cancelled',
  'rate_limited',
  'spawn_failed',
  'interrupted',
] as const;

export const watchState = openSet(['starting', 'running', ...ENDING_STATES]);

const variableName = z.string().regex(/^[^=\0]{1,1024}$/, { error: 'is not a variable name: it holds "=" or a NUL' });

export const startRequestSchema = z
  .strictObject({
    ...monitorFields,
    origin: z
      .strictObject({
        agentId: text(200).default('root'),
        chainDepth: count.default(0),
        approved: z.boolean().optional().describe('The user was asked for a gate, and agreed.'),
      })
      .prefault({})
      .describe('From the agent host, never from the model: who asks, and the chain depth of its turn.'),
    env: z
      .record(variableName, systemText(MAX_ENV_VALUE_BYTES))
      .refine((env) => Object.keys(env).length <= MAX_ENV_VARIABLES, {
        error: `must have at most ${MAX_ENV_VARIABLES} variables`,
      })
      .optional()
      .describe("From the agent host, never from the model: the command's whole environment."),
    secrets: z
      .array(systemText(MAX_SECRET_BYTES))
      .max(MAX_SECRETS)
      .optional()
      .describe('From the agent host, never from the model: values to redact, which the command is not given.'),
    sandbox: hostSandboxSchema
      .optional()
      .describe("From the agent host, never from the model: its shell's limits. They can only tighten the others."),
  })
  .superRefine(checkMonitorArguments)
  .meta({ id: 'StartRequest' });

export const startReceiptSchema = z
  .object({
    monitor_id: z.string(),
    state: watchState,
    started_at: time,
    persistent: z.boolean(),
    durable: z.boolean().optional().describe('Present if it is.'),
    max_runtime_ms: count.describe('0 when persistent.'),
    expires_at: time.describe('The true deadline, also when persistent.'),
    wake_on: monitorFields.wake_on.unwrap(),
    dedupe: monitorFields.dedupe.unwrap(),
    min_wake_interval_ms: count,
    machine: z.string(),
    notes: z.array(z.string()).optional().describe('What was asked for and not granted, and how to get it.'),
  })
  .meta({ id: 'StartReceipt' });

export const stopReceiptSchema = z
  .object({
    monitor_id: z.string(),
    state: watchState,
    stopped: z.boolean().describe('False when it had already ended.'),
    last_lines: z
      .array(z.string())
      .optional()
      .describe("The lines that no wake has carried. Only a conversation's quiet stop has this and the fields below."),
    dropped_lines: count.optional().describe('Lines that were dropped, and that no wake has told of.'),
    counts_incomplete: z.boolean().optional().describe('Its watcher was lost, and more may have been dropped.'),
    stderr_tail: z.string().optional(),
    exit_code: z.int().optional().describe('Where the command had exited.'),
  })
  .meta({ id: 'StopReceipt' });

export const countsIncomplete = z
  .boolean()
  .describe('True when the watcher was lost, so that more lines may have been dropped than were counted.');

export const watchSchema = z
  .object({
    monitorId: z.string(),
    conversationId: z.string(),
    conversationLabel: z.string().optional().describe("In an operator's lists."),
    agentId: z.string(),
    machine: z.string(),
    description: z.string(),
    state: watchState,
    startedAt: time,
    expiresAt: time,
    endedAt: time.nullable(),
    persistent: z.boolean(),
    durable: z.boolean().optional().describe('Present if it outlives its agent host and the service.'),
    maxRuntimeMs: count,
    wakeOn: monitorFields.wake_on.unwrap(),
    dedupe: monitorFields.dedupe.unwrap(),
    minWakeIntervalMs: count,
    maxWakes: count.nullable(),
    idleAfterMs: count.nullable(),
    exitCode: z.int().nullable(),
    signal: z.string().nullable(),
    error: problemSchema.nullable(),
    terminalOutcome: openSet(['steered', 'follow_up', 'gone', 'unknown', 'dropped', 'skipped']).nullable(),
    countsIncomplete,
    activity: z.array(count).describe('Lines observed in each 10 s of its last five minutes, oldest first.'),
    counters: z.object({
      linesObserved: count,
      linesDelivered: count,
      linesSuppressed: count,
      linesFiltered: count,
      droppedLines: count,
      pendingLines: count,
      batchesDelivered: count,
      batchesSuppressed: count,
      followUpWakes: count,
      steeredWakes: count,
      silentWakes: count,
      unknownDispositionWakes: count,
    }),
  })
  .meta({ id: 'Watch' });

export type StartRequest = z.input<typeof startRequestSchema>;
export type CheckedStartRequest = z.output<typeof startRequestSchema>;
export type StartReceipt = z.output<typeof startReceiptSchema>;
export type StopReceipt = z.output<typeof stopReceiptSchema>;

/** What may be known of a watch. Never its command, its output, its environment, a pid or a delivery key. */
export type Watch = z.output<typeof watchSchema>;

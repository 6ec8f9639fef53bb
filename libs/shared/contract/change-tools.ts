// The two tools that act on a watch while it runs, and their routes' bodies.

import { z } from 'zod';
import { count, text, time } from './fields.ts';
import { hostSandboxSchema } from './host-sandbox.ts';
import { linePattern, linePatterns } from './line-patterns.ts';
import { inputSchema, MAX_COMMAND_BYTES, MIN_IDLE_MS, MIN_TIMEOUT_MS, type Tool } from './tools.ts';
import { watchState } from './watches.ts';

const changeFields = {
  match: linePatterns.optional(),
  ignore: linePatterns.optional(),
  until: z.string().refine(isPatternOrEmpty, { error: 'is too long for a pattern' }).optional(),
  min_wake_interval_ms: z.int().min(0).optional(),
  max_wakes: z.int().min(0).optional(),
  idle_after_ms: z
    .int()
    .refine((ms) => ms === 0 || ms >= MIN_IDLE_MS, { error: `must be 0, or at least ${MIN_IDLE_MS}` })
    .optional(),
  timeout_ms: z.int().min(MIN_TIMEOUT_MS).optional().describe('From its start.'),
};

export const updateRequestSchema = z
  .strictObject({
    ...changeFields,
    match: changeFields.match.nullable(),
    ignore: changeFields.ignore.nullable(),
    until: changeFields.until.nullable(),
    max_wakes: changeFields.max_wakes.nullable().describe('Those so far count.'),
    idle_after_ms: changeFields.idle_after_ms.nullable(),
  })
  .refine((changes) => Object.keys(changes).length > 0, {
    error: `must have at least one of ${Object.keys(changeFields).join(', ')}`,
  })
  .meta({ id: 'UpdateRequest', description: 'What is left out stays. [], "", 0 or null removes a setting.' });

export const updateReceiptSchema = z
  .object({
    monitor_id: z.string(),
    state: watchState,
    max_runtime_ms: count.describe('0 when persistent.'),
    expires_at: time,
    min_wake_interval_ms: count,
    max_wakes: count.optional(),
    idle_after_ms: count.optional(),
    notes: z.array(z.string()).optional().describe('What was asked for and not granted, and how to get it.'),
  })
  .meta({ id: 'UpdateReceipt' });

const inputFields = {
  text: z
    .string()
    .refine((value) => Buffer.byteLength(value) <= MAX_COMMAND_BYTES, {
      error: `must be at most ${MAX_COMMAND_BYTES} bytes long`,
    })
    .describe('Sent as it is. End a line with \\n.'),
  close: z.boolean().default(false).describe('Then close stdin.'),
};

export const inputRequestSchema = z
  .strictObject({
    ...inputFields,
    text: inputFields.text.default(''),
    origin: z
      .strictObject({
        agentId: text(200).default('root'),
        approved: z.boolean().optional().describe('The user was asked for a gate, and agreed.'),
      })
      .prefault({})
      .describe('From the agent host, never from the model.'),
    sandbox: hostSandboxSchema
      .optional()
      .describe('From the agent host, never from the model: the watch must have been started with this very sandbox.'),
  })
  .refine((input) => input.text !== '' || input.close, { path: ['text'], error: 'must not be empty without "close"' })
  .meta({ id: 'InputRequest' });

export const inputReceiptSchema = z
  .object({
    monitor_id: z.string(),
    sent_bytes: count.describe('They are on its stdin. The command may not have read them yet.'),
    closed: z.boolean(),
    notes: z.array(z.string()).optional(),
  })
  .meta({ id: 'InputReceipt' });

export type UpdateRequest = z.output<typeof updateRequestSchema>;
export type UpdateReceipt = z.output<typeof updateReceiptSchema>;
export type InputRequest = z.input<typeof inputRequestSchema>;
export type CheckedInputRequest = z.output<typeof inputRequestSchema>;
export type InputReceipt = z.output<typeof inputReceiptSchema>;

/** A host gets them only if it asks, since an older one could not run them. */
export const CHANGE_TOOLS: Tool[] = [
  {
    name: 'MonitorUpdate',
    description:
      'Change a watch that is noisy or needs more time, instead of restarting it. ' +
      'Arguments are as in Monitor. [], "" or 0 removes one.',
    inputSchema: inputSchema(z.strictObject({ monitor_id: z.string(), ...changeFields })),
  },
  {
    name: 'MonitorInput',
    description: 'Answer a prompt of a watch started with stdin "open".',
    inputSchema: inputSchema(z.strictObject({ monitor_id: z.string(), ...inputFields })),
  },
];

function isPatternOrEmpty(value: string): boolean {
  return value === '' || linePattern.safeParse(value).success;
}

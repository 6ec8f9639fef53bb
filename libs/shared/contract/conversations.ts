import { z } from 'zod';
import { absolutePath, machineName, openSet, text, time } from './fields.ts';

const YEAR_MS = 365 * 86_400_000;

const names = z.array(text(200)).max(1_000);
const paths = z.array(absolutePath).max(100);

export const conversationId = text(200);

export const sandboxSchema = z.strictObject({
  readableRoots: paths.optional(),
  writableRoots: paths.optional(),
  denyWrite: paths.optional(),
  network: z.enum(['none', 'all']).optional(),
});

const deliveryTarget = z.discriminatedUnion(
  'type',
  [z.strictObject({ type: z.literal('inbox') }), z.strictObject({ type: z.literal('webhook'), url: text(2_048) })],
  { error: 'must be {"type":"inbox"} or {"type":"webhook","url":"…"}' },
);

export const settingsSchema = z
  .strictObject({
    channel: text(100).describe('A label, such as slack. Default: api.'),
    wakeable: z.boolean().describe('Default: true, except on the channels a2a, cron and webhook.'),
    leaseMs: z.int().min(100).max(YEAR_MS).describe('It ends after this long unused. Default: a day.'),
    machine: machineName.describe('Where its commands run. Default: the only live machine.'),
    workspace: absolutePath.describe("The default workdir. Default: the watcher's folder."),
    trustWorkspace: z.boolean(),
    delivery: deliveryTarget,
    tools: z.strictObject({ allowed: names.optional(), disallowed: names.optional() }),
    context: z.strictObject({
      task: z.string().optional(),
      agentType: z.string().optional(),
      tools: names.optional(),
      model: z.string().optional(),
    }),
    capabilities: names,
    sandbox: sandboxSchema,
  })
  .partial()
  .meta({ id: 'ConversationSettings' });

const conversationState = openSet(['open', 'ended']);

export const openedSchema = z
  .object({ id: z.string(), state: conversationState, token: z.string(), webhookSecret: z.string().optional() })
  .meta({ id: 'OpenedConversation' });

export const conversationSchema = z
  .object({
    id: z.string(),
    state: conversationState,
    openedAt: time,
    endedAt: time.nullable(),
    endReason: openSet(['deleted', 'lease_expired', 'gone']).nullable(),
    channel: z.string(),
    wakeable: z.boolean(),
    leaseMs: z.int(),
    machine: z.string().nullable(),
    workspace: z.string().nullable(),
    trustWorkspace: z.boolean(),
    delivery: z.object({
      type: openSet(['inbox', 'webhook']),
      url: z.string().optional().describe('Not shown to operators.'),
    }),
    tools: settingsSchema.shape.tools.unwrap(),
    context: settingsSchema.shape.context.describe('Not shown to operators.'),
    capabilities: names,
    sandbox: sandboxSchema.optional(),
  })
  .meta({ id: 'Conversation' });

export type ConversationSettings = z.output<typeof settingsSchema>;
export type OpenedConversation = z.output<typeof openedSchema>;
export type Conversation = z.output<typeof conversationSchema>;

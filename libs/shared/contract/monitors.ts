import { z } from 'zod';
import { count, openSet, problemSchema, text, time } from './fields.ts';

const DAY_SECONDS = 86_400;
const MAX_LIST_ITEMS = 50;
export const MAX_BODY_CHARS = 65_536;
export const MAX_MESSAGE_CHARS = 4_000;
export const MAX_AGENTS_RULE = 1_000;
export const MONITOR_NAME = /^[a-z0-9][a-z0-9-]{0,63}$/;

export const intervalSeconds = z.number().min(0.01).max(DAY_SECONDS);
// OpenAI takes no lower limit than 16.
export const outputTokens = z.int().min(16).max(1_000_000);
export const exceptionValue = z.record(z.string(), z.unknown());

const pattern = text(256);
const positive = z.number().min(0.000_001);
const stringOrList = z.union([z.string().max(4_096), z.array(pattern).max(MAX_LIST_ITEMS)], {
  error: `must be a string, or a list of at most ${MAX_LIST_ITEMS} strings of at most 256 characters`,
});

const textPattern = text(2_000);
const NOT_EMPTY = {
  error: 'must hold at least one condition',
  when: ({ issues }: { issues: unknown[] }) => issues.length === 0,
};

const callFields = {
  tool: pattern.describe("The tool's whole name matches this."),
  command: textPattern.describe('The call runs a shell command in which this occurs.'),
  runs: textPattern.describe('One simple command of the call begins with words that match this.'),
  path: textPattern.describe('The call names a file in whose path this occurs.'),
  writes: textPattern.describe(
    'The call writes a file in whose path this occurs, as a file tool or through the shell.',
  ),
  input: textPattern.describe("This occurs in any text of the call's input."),
  outsideWorkspace: z
    .literal(true, { error: 'must be true, or left out' })
    .describe('A file of the call, or of the simple command that matched, is outside the workspace and not temporary.'),
};

const callConditionSchema = z
  .strictObject(callFields)
  .partial()
  .refine((condition) => Object.keys(condition).length > 0, NOT_EMPTY);

export const conditionSchema = z
  .strictObject({
    repeats: z.int().min(2).describe('One agent made the same call or short cycle, with the same results, this often.'),
    noProgress: z
      .enum(['cautious', 'normal'], { error: 'must be cautious or normal' })
      .describe('One agent keeps working, and gets nowhere.'),
    errors: z.int().min(1).describe("This many of one agent's calls failed in a row."),
    tokens: z.int().min(1).describe('The whole tree has used this many.'),
    uncachedTokens: z.int().min(1).describe("As tokens, less those that were read from the provider's cache."),
    costUsd: positive.describe('The whole tree has cost this much.'),
    elapsed: positive.describe('Seconds since the conversation was opened.'),
    stalled: positive.describe('Seconds for which a running agent did nothing, and waited on nothing.'),
    agents: z.int().min(1).max(MAX_AGENTS_RULE).describe('This many are alive at once.'),
    depth: z.int().min(1).describe("An agent is nested this deep. The root's sub-agents are at 1."),
    ...callFields,
    missing: z
      .strictObject({ command: textPattern, since: callConditionSchema.optional() })
      .describe('No such command has succeeded since the last call that fits `since`.'),
  })
  .partial()
  .refine((condition) => Object.keys(condition).length > 0, NOT_EMPTY);

export const ACTIONS = ['inject', 'interrupt', 'terminate', 'deny', 'ask', 'hold', 'notify'] as const;

const SHARE = { error: 'must be a share of the limit, above 0 and below 1, such as 0.8' };

const stepSchema = z.strictObject({
  at: z.number(SHARE).gt(0, SHARE).lt(1, SHARE).optional().describe('Taken early and once, at this share of a budget.'),
  action: z.enum(ACTIONS),
  message: text(MAX_MESSAGE_CHARS),
  exception: exceptionValue.optional(),
});

/** The frontmatter keys besides the name. Null, which YAML gives for an empty value, means the default. */
const changeableFields = {
  description: text(1_000),
  qualifier: z.string().max(4_000).nullish().describe('A yes/no question: should it run for this conversation?'),
  interval: intervalSeconds.nullish().describe('The least seconds between looks.'),
  'allowed-tools': stringOrList.nullish().describe('Further tool ids, exact or as patterns for the whole id.'),
  'exception-structure': z
    .strictObject({
      name: z.string().regex(/^[A-Za-z_][\w-]{0,63}$/, { error: 'must be 1 to 64 letters, digits, "_" or "-"' }),
      description: z.string().max(4_000).optional(),
      parameters: exceptionValue.describe('A JSON Schema for an object.'),
    })
    .nullish(),
  isTerminal: z.boolean().nullish().describe('Whether it may terminate the conversation.'),
  model: z.string().max(200).nullish().describe('As provider/model.'),
  enabled: z.boolean().nullish(),
  'requires-capabilities': stringOrList.nullish(),
  when: z
    .array(conditionSchema)
    .min(1)
    .max(MAX_LIST_ITEMS)
    .nullish()
    .describe('Any one is enough. Its keys must all hold.'),
  then: z
    .union([stepSchema, z.array(stepSchema).min(1).max(MAX_LIST_ITEMS)])
    .nullish()
    .describe('With a list, the next is taken each time that the episode goes on. The last repeats.'),
  before: z.enum(['tool', 'finish']).nullish().describe('Makes it a gate, which is asked while the host waits.'),
  fail: z.enum(['closed', 'open']).nullish().describe('What a gate does when it gets no decision. Default: closed.'),
  shadow: z.boolean().nullish().describe('It records what it would have done, and does nothing.'),
  'max-quiet': z.number().min(0).max(DAY_SECONDS).nullish().describe('Seconds between looks at an unchanged tree.'),
  'max-output-tokens': outputTokens.nullish().describe('The most that one reply may use, reasoning included.'),
};

export const definitionSchema = z
  .strictObject({
    name: z.string().regex(MONITOR_NAME, { error: 'must be 1 to 64 lower-case letters, digits and dashes' }),
    ...changeableFields,
    body: z.string().max(MAX_BODY_CHARS).nullish().describe('The instruction for the observing model.'),
  })
  .meta({ id: 'MonitorDefinition' });

export const changeSchema = z.strictObject(changeableFields).partial().meta({ id: 'MonitorChange' });

export const ACTION_OUTCOMES = ['recorded', 'pending', 'delivered', 'unknown', 'lost'] as const;

export const actionOutcome = openSet(ACTION_OUTCOMES);

const actionSchema = z.object({
  kind: openSet([...ACTIONS, 'finding']),
  at: time,
  agentId: z.string(),
  message: z.string(),
  priority: z.enum(['normal', 'high']),
  exception: exceptionValue.nullable(),
  lastLook: z.boolean().describe('It comes from the look at the end, and was only recorded.'),
  shadow: z.boolean().optional().describe('The monitor is a shadow, so this was only recorded.'),
  outcome: actionOutcome.optional().describe('Whether the agent was told. With `recorded`, nothing was sent to it.'),
});

const fileErrorSchema = z.object({ path: z.string(), line: z.int(), message: z.string() });

export const monitorSchema = z
  .object({
    ...definitionSchema.shape,
    description: z.string(),
    conversationId: z.string().nullable().describe('Null for the definition that every conversation gets.'),
    conversationLabel: z.string().optional(),
    source: openSet(['plugin', 'user', 'workspace', 'global', 'conversation']),
    path: z.string().nullable(),
    state: openSet(['qualifying', 'skipped', 'running', 'blind', 'paused', 'backoff', 'invalid', 'stopped']),
    fileError: fileErrorSchema.nullable().describe('A file of this name is broken. Its last good version goes on.'),
    lastError: problemSchema.extend({ at: time }).nullable(),
    retryAt: time.nullable().describe('When its backoff ends.'),
    lastLookAt: time.nullable(),
    lastAction: actionSchema.nullable(),
    recentActions: z.array(actionSchema).describe('Its last few, oldest first.'),
    counters: z.object({
      looks: count,
      modelCalls: count,
      inputTokens: count,
      outputTokens: count,
      costUsd: z.number().describe('What its own model calls have cost.'),
      unpricedTokens: count.describe('Its own tokens whose cost is not known, and so is not in costUsd.'),
      directives: count,
      directivesDelivered: count,
      directivesDropped: count,
      findingsDropped: count.describe('Calls and other findings that fit `when`, and were never judged.'),
      denials: count.describe('Calls and endings of a turn that it denied, or had the user asked about.'),
      shadowActions: count.describe('What it would have done, had it not been a shadow.'),
    }),
  })
  .meta({ id: 'Monitor' });

export type Condition = z.output<typeof conditionSchema>;
export type CallCondition = z.output<typeof callConditionSchema>;
export type RuleStep = z.output<typeof stepSchema>;
export type MonitorDefinition = z.output<typeof definitionSchema>;
export type MonitorChange = z.output<typeof changeSchema>;
export type MonitorAction = z.output<typeof actionSchema>;
export type ActionOutcome = (typeof ACTION_OUTCOMES)[number];
export type FileError = z.output<typeof fileErrorSchema>;

/** A tree monitor's definition, with its defaults filled in, and its live state. */
export type Monitor = z.output<typeof monitorSchema>;

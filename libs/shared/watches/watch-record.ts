import { z } from 'zod';
import { problemSchema } from '../contract/fields.ts';
import { ENDING_STATES } from '../contract/watches.ts';
import { deliveryStateSchema, outcomeSchema } from '../deliveries/delivery-state.ts';

// A time that users are shown is wall time, and its field says so. The others are uptimes.

const policySchema = z.object({
  persistent: z.boolean(),
  /** The keeper runs its command, so it outlives its watcher, and the next one adopts it. */
  durable: z.literal(true).optional(),
  runtimeMs: z.number(),
  wakeOn: z.enum(['batch', 'exit']),
  dedupe: z.enum(['none', 'batch']),
  minWakeIntervalMs: z.number(),
  stderr: z.enum(['tail', 'events']),
  hasUntil: z.boolean(),
  maxWakes: z.number().optional(),
  idleAfterMs: z.number().optional(),
});

/** Fingerprints of an input's Idempotency-Key, and of the input. */
const sentInputSchema = z.object({ key: z.string(), request: z.string() });

/** What became of the lines inside the watcher: observed = suppressed + filtered + dropped + held + pushed. */
const watcherAccountsSchema = z.object({
  observed: z.number(),
  suppressed: z.number(),
  filtered: z.number(),
  dropped: z.number(),
  held: z.number(),
  pushed: z.number(),
  batchesSuppressed: z.number(),
});

/** What became of the lines that were pushed: pushed = queued + delivered + dropped. The other four count wakes. */
const deliveryAccountsSchema = z.object({
  queued: z.number(),
  delivered: z.number(),
  dropped: z.number(),
  followUps: z.number(),
  steered: z.number(),
  silent: z.number(),
  unknown: z.number(),
});

/** A batch that has not settled. Its sealed text is under a key of its own. */
const batchSchema = z.object({
  number: z.number(),
  lines: z.number(),
  terminal: z.boolean(),
  /** An ending that is told from the record alone has none. Text is lost when its key has gone with a restart. */
  text: z.enum(['stored', 'none', 'lost']),
  /** When its oldest line was read. */
  readAt: z.number().optional(),
  /** The watcher's accounts as it pushed the batch. */
  counts: watcherAccountsSchema.pick({ dropped: true, suppressed: true, batchesSuppressed: true, filtered: true }),
  /** The count of dropped lines that its wake gave, once that has been handed over. */
  toldDrops: z.number().optional(),
  delivery: deliveryStateSchema,
});

const common = {
  id: z.string(),
  /** The conversation's uid. */
  conversation: z.string(),
  conversationId: z.string(),
  machine: z.string(),
  /** The run of the watcher that was given it, or has adopted it. No other may write to it. */
  run: z.string(),
  description: z.string(),
  agentId: z.string(),
  chainDepth: z.number(),
  policy: policySchema,
  /** Fingerprints of the Idempotency-Key, and of the arguments that it came with. */
  idempotency: z.object({ key: z.string(), request: z.string() }).optional(),
  /** A fingerprint of the sandbox that its host started it in. */
  hostSandbox: z.string().optional(),
  /** The latest inputs that were sent, so that a repeat is also known once the command has ended. */
  inputs: z.array(sentInputSchema).optional(),
  /** Wall times. */
  startBy: z.number(),
  startedAt: z.number(),

  accounts: z.object({ watcher: watcherAccountsSchema, delivery: deliveryAccountsSchema }),
  /** That of the watcher's latest report, so that a late one cannot undo a newer. */
  revision: z.number(),
  countsIncomplete: z.boolean().optional(),
  /** The count of dropped lines that the agent is known to have been given. */
  toldDrops: z.number(),
  /** The wall time at which it last lost something, for operators. */
  lostAt: z.number().optional(),
  /** Lines observed in each step of wall time, up to the one that `step` numbers. */
  activity: z.object({ step: z.number(), lines: z.array(z.number()) }).optional(),

  /** The number of the last batch that was pushed. */
  lastBatch: z.number(),
  /** Oldest first. Only the first is being delivered. */
  batches: z.array(batchSchema),
  /** How many attempts have been claimed. */
  seq: z.number(),
  lastSettled: z.object({ batch: z.number(), outcome: outcomeSchema }).optional(),
  /** When the sweep checks that the last job was finished. */
  checkQueueAt: z.number().optional(),
  /** Its queue then stays until retention ends, so that an operator can see the job. */
  hasFailedJob: z.boolean().optional(),
  /** A person has been notified of its ending. */
  hasNotified: z.literal(true).optional(),
  /** Nothing more is delivered. `kept` numbers the batches that a quiet stop will answer with. */
  mute: z.object({ outcome: z.enum(['dropped', 'skipped']), kept: z.array(z.number()).optional() }).optional(),
};

export const endingSchema = z.object({
  state: z.enum(ENDING_STATES),
  exitCode: z.number().optional(),
  signal: z.string().optional(),
  error: problemSchema.optional(),
});

/** `endedAt` is a wall time. */
const ended = { ...common, ...endingSchema.shape, endedAt: z.number() };

/** `state` is what users see. `phase` also says what the service still has to do. */
export const watchRecordSchema = z.discriminatedUnion('phase', [
  /** It holds a slot. At `startDueAt` it is refused, and leaves no record. */
  z.object({ ...common, phase: z.literal('admitted'), state: z.literal('starting'), startDueAt: z.number() }),
  /** Its watcher may run it. At `startDueAt` its receipt goes out all the same. */
  z.object({ ...common, phase: z.literal('claimed'), state: z.literal('starting'), startDueAt: z.number() }),
  /** Its receipt may go out, and it shows in lists. */
  z.object({ ...common, phase: z.literal('live'), state: z.enum(['starting', 'running']) }),
  /** Its ending is recorded, and its watcher has yet to end its processes. */
  z.object({ ...ended, phase: z.literal('stopping') }),
  /** Its processes are gone and its slot is free. Wakes are left to deliver. */
  z.object({ ...ended, phase: z.literal('ended') }),
  /** Only the record stays, until retention ends. `settledAt` is a wall time. */
  z.object({ ...ended, phase: z.literal('settled'), terminalOutcome: outcomeSchema, settledAt: z.number() }),
]);

export type WatchRecord = z.output<typeof watchRecordSchema>;
export type WatchIn<Phase extends WatchRecord['phase']> = Extract<WatchRecord, { phase: Phase }>;
export type Batch = z.output<typeof batchSchema>;
export type Policy = z.output<typeof policySchema>;
export type SentInput = z.output<typeof sentInputSchema>;
export type Ending = z.output<typeof endingSchema>;
export type WatcherAccounts = z.output<typeof watcherAccountsSchema>;
export type DeliveryAccounts = z.output<typeof deliveryAccountsSchema>;

export function isAnnounced(watch: WatchRecord): watch is WatchIn<'live' | 'stopping' | 'ended' | 'settled'> {
  return watch.phase !== 'admitted' && watch.phase !== 'claimed';
}

export function hasEnding(watch: WatchRecord): watch is WatchIn<'stopping' | 'ended' | 'settled'> {
  return 'endedAt' in watch;
}

/** Its processes are gone, and its watcher can no longer write to it. */
export function isReleased(watch: WatchRecord): watch is WatchIn<'ended' | 'settled'> {
  return watch.phase === 'ended' || watch.phase === 'settled';
}

export function isHeldBy(watch: WatchRecord, run: string): boolean {
  return watch.run === run && !isReleased(watch);
}

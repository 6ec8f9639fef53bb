import { z } from 'zod';
import { ACTION_OUTCOMES } from '../contract/monitors.ts';
import { inSchedule } from '../platform/store/indexes.ts';
import { key } from '../platform/store/keys.ts';
import type { RecordType } from '../platform/store/record-type.ts';

const time = z.object({ wallMs: z.number(), uptimeMs: z.number() });

/** What the store needs to know of a definition. The rest is in the sealed spec. */
const planSchema = z.object({
  name: z.string(),
  source: z.string(),
  /** Fingerprints of the definition, and of its qualifier if it has one. */
  fingerprint: z.string(),
  qualifier: z.string().optional(),
  intervalMs: z.number(),
  /** It needs no model, so it does not wait for its interval to act on a finding. */
  actsAtOnce: z.boolean(),
  /** Its file is wrong, or a change no longer fits it. */
  isBroken: z.boolean(),
});

/** Why a monitor cannot do what it says. `fingerprint` is of the message. */
const blindSpotSchema = z.object({ fingerprint: z.string(), sealed: z.string(), at: z.number() });

/** A look that a worker has claimed. */
const lookSchema = z.object({
  id: z.string(),
  task: z.enum(['qualify', 'look', 'last-look']),
  /** The monitor's, as the look began. */
  fingerprint: z.string(),
  qualifier: z.string().optional(),
  findings: z.number(),
  /** An uptime. */
  leaseUntil: z.number(),
  /** It keeps its lease, so that no other overlaps it, but will deliver nothing. */
  isVoid: z.boolean().optional(),
});

const common = {
  id: z.string(),
  /** The conversation's uid. */
  conversation: z.string(),
  ...planSchema.shape,
  /** The qualifier's answer. Absent while it has yet to be asked. */
  qualified: z.boolean().optional(),

  look: lookSchema.optional(),
  lookedAt: time.optional(),
  /** The uptime at which the sweep asks for a look that no tick may bring: after a backoff, a lost lease or a lost job. */
  lookAt: z.number().optional(),
  /** A job already asks for a look, so another is not needed. */
  isLookRequested: z.boolean().optional(),
  /** The next look does not wait for the interval: the last one did not succeed, or left findings over. */
  owesLook: z.boolean().optional(),
  /**
   * Only an event can give it something to do. It then has no job scheduler, whose every tick is written to the disk: the
   * sweep asks for its looks, and one that changes nothing stays in memory.
   */
  isIdle: z.boolean().optional(),
  /** It acts by rules, none of which holds or is about time. Until a finding comes, a look would change nothing. */
  restsOnEvents: z.boolean().optional(),
  sealedMemory: z.string().optional(),
  /** It has sent a warning, and takes no further step before the receipt or this uptime. */
  awaitsReceiptUntil: z.number().optional(),
  /** The uptime at which a hold of its own was last released. */
  releasedAt: z.number().optional(),
  /** How many wait in its list. */
  findings: z.number(),

  /** In a row. */
  failures: z.number(),
  retryAt: time.optional(),
  /** These are for operators, and their times are wall times. */
  lastError: z.object({ sealed: z.string(), at: z.number() }).optional(),
  /** What its file, its host's settings or its host's tools show, and what an event has shown since its last edit. */
  plannedBlindSpot: blindSpotSchema.optional(),
  seenBlindSpot: blindSpotSchema.optional(),
  /** Its looks fail in a way that a retry is unlikely to mend. */
  isFailingForGood: z.boolean().optional(),
  findingsDroppedAt: z.number().optional(),
  troubledAt: z.number().optional(),
  directedAt: z.number().optional(),
  /** What became of its latest directives. */
  settled: z.array(z.object({ directiveId: z.string(), outcome: z.enum(ACTION_OUTCOMES) })).optional(),

  counters: z.object({
    looks: z.number(),
    modelCalls: z.number(),
    inputTokens: z.number(),
    outputTokens: z.number(),
    costNanoUsd: z.number().default(0),
    unpricedTokens: z.number().default(0),
    directives: z.number(),
    directivesDelivered: z.number(),
    directivesDropped: z.number(),
    findingsDropped: z.number(),
    denials: z.number().default(0),
    shadowActions: z.number().default(0),
  }),
};

const offReasonSchema = z.enum(['paused', 'stopped', 'invalid']);

export const monitorRecordSchema = z.discriminatedUnion('phase', [
  z.object({ ...common, phase: z.literal('on') }),
  z.object({ ...common, phase: z.literal('off'), reason: offReasonSchema }),
  /** Its conversation is over, and its last look is still to come. */
  z.object({ ...common, phase: z.literal('closing') }),
  z.object({ ...common, phase: z.literal('closed') }),
]);

export type MonitorRecord = z.output<typeof monitorRecordSchema>;
export type MonitorCounters = MonitorRecord['counters'];
export type Look = z.output<typeof lookSchema>;
export type BlindSpot = Omit<z.output<typeof blindSpotSchema>, 'at'>;
export type MonitorPlan = z.output<typeof planSchema> & {
  off?: z.output<typeof offReasonSchema>;
  blindSpot?: BlindSpot;
};

/** When the sweep asks each monitor for a look. */
export const LOOKS = key('looks');
/** When the sweep checks that each monitor's job scheduler is as it should be. An entry outlives its monitor. */
export const SCHEDULES = key('schedules');
/** Those that need attention, by since when. */
export const TROUBLED_MONITORS = key('troubled-monitors');
/** Those that have a queue, by when they last used it. */
export const MONITOR_QUEUES = key('monitor-queues');

/** Holds a job scheduler for each running monitor, and the jobs that ask for a look at once. */
export const TICKS = 'ticks';

export function findingsOf(monitorId: string): string {
  return key('monitor', monitorId, 'findings');
}

export const MONITOR: RecordType<MonitorRecord> = {
  kind: 'monitor',
  schema: monitorRecordSchema,
  indexes: ({ id, lookAt, troubledAt, directedAt }) => [
    lookAt !== undefined && inSchedule(LOOKS, id, lookAt),
    troubledAt !== undefined && inSchedule(TROUBLED_MONITORS, id, troubledAt),
    directedAt !== undefined && inSchedule(MONITOR_QUEUES, id, directedAt),
  ],
};

export function isActive({ phase, qualified }: MonitorRecord): boolean {
  return phase === 'on' && qualified !== false;
}

export function needsQualifying({ qualifier, qualified }: MonitorRecord): boolean {
  return qualifier !== undefined && qualified === undefined;
}

/** How often it should tick, or undefined for never. */
export function tickInterval(monitor: MonitorRecord | undefined): number | undefined {
  return monitor && isActive(monitor) && !monitor.isIdle ? monitor.intervalMs : undefined;
}

/** The sealed reason why a monitor that its user counts on cannot do what it says. Undefined if it can. */
export function whyBlind(monitor: MonitorRecord): { sealed: string; at: number } | undefined {
  if (monitor.phase === 'off' && monitor.reason === 'invalid') return monitor.plannedBlindSpot;
  if (!isActive(monitor)) return undefined;
  return monitor.plannedBlindSpot ?? (monitor.isFailingForGood ? monitor.lastError : monitor.seenBlindSpot);
}

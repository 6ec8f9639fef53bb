// When a monitor looks, and what a look changes. BullMQ may fire a tick twice, late or after its scheduler was removed,
// so a tick only asks: the record says whether a look is due.

import { countersFor } from './model-cost.ts';
import type { Deeds, LookOutcome, MonitorEvent, Step } from './monitor-events.ts';
import {
  isActive,
  type Look,
  type MonitorCounters,
  type MonitorRecord,
  needsQualifying,
  tickInterval,
} from './monitor-record.ts';

const LOST_REQUEST_MS = 2_000;
const LOST_TICKS_MS = 5_000;
// A host that never answers must not keep its agent from being held.
const MAX_RECEIPT_WAIT_MS = 2_000;
const FAILURES_UNTIL_BLIND = 3;
// A tick that follows a late one comes early, and must not be skipped for that.
const JITTER_SHARE = 0.1;
const MAX_JITTER_MS = 50;

type EventOf<Type> = Extract<MonitorEvent, { type: Type }>;

/** When to check on a scheduler that has just ticked. Its ticks stop if a worker dies between two. */
export function nextScheduleCheck(everyMs: number, uptimeMs: number): number {
  return uptimeMs + everyMs + LOST_TICKS_MS;
}

export function addToCounters(monitor: MonitorRecord, amounts: Partial<MonitorCounters>): MonitorRecord {
  const counters = { ...monitor.counters };
  for (const [name, amount] of Object.entries(amounts)) counters[name as keyof MonitorCounters] += amount;
  return { ...monitor, counters };
}

/** Has the next look happen as soon as it is due. However often this is called, one job asks for it. */
export function requestLook(monitor: MonitorRecord, { now, effects }: Step): MonitorRecord {
  // A look that is under way asks for the next one as it ends.
  if (monitor.look || monitor.isLookRequested) return monitor;

  const dueAt = nextLookAt(monitor);
  if (dueAt > now.uptimeMs) return { ...monitor, lookAt: dueAt };

  effects.push({ type: 'request_look' });
  return { ...monitor, isLookRequested: true, lookAt: now.uptimeMs + LOST_REQUEST_MS };
}

/** Counts findings that will never be judged. */
export function countDropped(monitor: MonitorRecord, count: number, { now, effects }: Step): MonitorRecord {
  if (count === 0) return monitor;

  if (monitor.findingsDroppedAt === undefined)
    effects.push({ type: 'warn', message: 'A monitor has left findings unjudged' });
  return { ...addToCounters(monitor, { findingsDropped: count }), findingsDroppedAt: now.wallMs };
}

export function removeFindings(monitor: MonitorRecord, count: number, { effects }: Step): MonitorRecord {
  if (count > 0) effects.push({ type: 'remove_findings', count });
  return { ...monitor, findings: monitor.findings - count };
}

export function dropFindings(monitor: MonitorRecord, step: Step): MonitorRecord {
  return countDropped(removeFindings(monitor, monitor.findings, step), monitor.findings, step);
}

/** Gives the next look to one worker, under a lease, if it is due. */
export function claimLook(
  stored: MonitorRecord,
  claim: EventOf<'look_claimed'>,
  { now, effects }: Step,
): MonitorRecord {
  const { lookId: id, leaseMs, tickEveryMs } = claim;
  const { uptimeMs } = now;
  const monitor = { ...stored, isLookRequested: undefined, lookAt: undefined };

  if (tickEveryMs !== undefined) {
    const isRight = tickEveryMs === tickInterval(monitor);
    effects.push({ type: 'check_schedule', at: isRight ? nextScheduleCheck(tickEveryMs, uptimeMs) : uptimeMs });
  }
  // While its conversation is away there is no agent to look at. Resuming it asks for a look.
  if (claim.isAway || (!isActive(monitor) && monitor.phase !== 'closing')) {
    // The worker of a look that was made void may have died with it.
    return monitor.look && uptimeMs >= monitor.look.leaseUntil ? { ...monitor, look: undefined } : monitor;
  }
  if (monitor.look && uptimeMs < monitor.look.leaseUntil) return { ...monitor, lookAt: monitor.look.leaseUntil };

  const isOnTick = tickEveryMs !== undefined && keepsInterval(monitor);
  const dueAt = nextLookAt(monitor) - (isOnTick ? Math.min(monitor.intervalMs * JITTER_SHARE, MAX_JITTER_MS) : 0);
  if (uptimeMs < dueAt) return { ...monitor, look: undefined, lookAt: dueAt };

  // Events bring their own findings, so there is nothing here for a worker to see.
  if (keepsInterval(monitor) && monitor.restsOnEvents && monitor.findings === 0) {
    effects.push({ type: 'count', tally: ['looks', 'looked', 1] });
    return keepLooking(addToCounters({ ...monitor, lookedAt: now }, { looks: 1 }));
  }

  const { fingerprint, qualifier, findings } = monitor;
  const look: Look = { id, task: taskOf(monitor), fingerprint, qualifier, findings, leaseUntil: uptimeMs + leaseMs };
  const claimed = { ...monitor, look, lookAt: look.leaseUntil, restsOnEvents: undefined };
  // One that fails, is abandoned or dies with its worker is done again without waiting an interval.
  return look.task === 'qualify' ? claimed : { ...claimed, lookedAt: now, owesLook: true };
}

export function renewLook(
  monitor: MonitorRecord,
  { lookId, leaseMs }: EventOf<'look_renewed'>,
  step: Step,
): MonitorRecord {
  const { look } = monitor;
  if (look?.id !== lookId || look.isVoid) return monitor;

  const leaseUntil = step.now.uptimeMs + leaseMs;
  return { ...monitor, look: { ...look, leaseUntil }, lookAt: leaseUntil };
}

/** What a look decided takes effect in the step that gives up its lease, so it happens once. */
export function finishLook(stored: MonitorRecord, event: EventOf<'look_finished'>, step: Step): MonitorRecord {
  const { now, effects } = step;
  const { look } = stored;
  if (look?.id !== event.lookId) return stored;

  const outcome: LookOutcome = look.isVoid ? { type: 'abandoned' } : event.outcome;
  effects.push({ type: 'count', tally: ['looks', outcome.type, 1] });
  effects.push({ type: 'count', tally: ['model_tokens', 'input', event.cost.inputTokens] });
  effects.push({ type: 'count', tally: ['model_tokens', 'output', event.cost.outputTokens] });

  const wasLook = look.task !== 'qualify' && outcome.type !== 'abandoned';
  const lastError = outcome.sealedError ? { sealed: outcome.sealedError, at: now.wallMs } : stored.lastError;
  const ended = { ...stored, look: undefined, lookAt: undefined, lastError };
  const monitor = addToCounters(ended, { ...countersFor(event.cost), looks: Number(wasLook) });

  switch (outcome.type) {
    case 'abandoned':
      return requestLook(monitor, step);
    case 'qualified':
      return afterQualifier(
        look.qualifier === monitor.qualifier ? { ...monitor, qualified: outcome.runs } : monitor,
        step,
      );
    case 'failed':
      return afterFailure(monitor, outcome, step);
    case 'looked':
      // A host that opens a session waits to hear that each monitor can look.
      if (stored.counters.looks === 0) effects.push({ type: 'signal_monitors' });
      return afterLook(monitor, look, outcome, step);
  }
}

function afterQualifier(monitor: MonitorRecord, step: Step): MonitorRecord {
  step.effects.push({ type: 'signal_monitors' });
  if (monitor.qualified !== false) return requestLook(monitor, step);

  return {
    ...removeFindings(monitor, monitor.findings, step),
    failures: 0,
    isFailingForGood: undefined,
    retryAt: undefined,
  };
}

function afterFailure(
  monitor: MonitorRecord,
  { retryInMs, isForGood }: Extract<LookOutcome, { type: 'failed' }>,
  step: Step,
): MonitorRecord {
  const { wallMs, uptimeMs } = step.now;
  const failures = monitor.failures + 1;
  const isFailingForGood = isForGood || failures >= FAILURES_UNTIL_BLIND || undefined;
  const failed = { ...monitor, failures, isFailingForGood, qualified: undefined };
  step.effects.push({ type: 'signal_monitors' });
  if (failed.phase === 'closing') return dropFindings({ ...failed, phase: 'closed' }, step);

  const retryAt = { wallMs: wallMs + retryInMs, uptimeMs: uptimeMs + retryInMs };
  return { ...failed, retryAt, lookAt: retryAt.uptimeMs };
}

function afterLook(
  before: MonitorRecord,
  look: Look,
  outcome: Extract<LookOutcome, { type: 'looked' }>,
  step: Step,
): MonitorRecord {
  const { sealedMemory = before.sealedMemory, findingsUsed } = outcome;
  const isUnedited = look.fingerprint === before.fingerprint;

  const monitor: MonitorRecord = {
    ...removeFindings(before, findingsUsed, step),
    sealedMemory,
    failures: 0,
    isFailingForGood: undefined,
    retryAt: undefined,
    awaitsReceiptUntil: outcome.hasWarned ? step.now.uptimeMs + MAX_RECEIPT_WAIT_MS : undefined,
    owesLook: findingsUsed < look.findings || undefined,
    isIdle: (outcome.isIdle && isUnedited) || undefined,
    restsOnEvents: (outcome.restsOnEvents && isUnedited) || undefined,
  };
  // A last look is only recorded.
  if (monitor.phase === 'closing') {
    noteActions(outcome, step);
    return monitor.owesLook ? requestLook(monitor, step) : { ...monitor, phase: 'closed' };
  }

  const acted = act(monitor, outcome, step);
  if (acted.phase === 'closed') return acted;
  return acted.findings > 0 || needsQualifying(acted) ? requestLook(acted, step) : keepLooking(acted);
}

/** Carries out what a look or a gate has decided. */
export function act(monitor: MonitorRecord, deeds: Deeds, step: Step): MonitorRecord {
  const { now, effects } = step;
  const { sealedMemory = monitor.sealedMemory, directives, sealedResult, sealedHold, notifications = [] } = deeds;

  noteActions(deeds, step);
  if (sealedResult) effects.push({ type: 'terminate', sealedResult });
  if (sealedHold) effects.push({ type: 'hold', sealed: sealedHold });
  if (directives.length > 0) effects.push({ type: 'queue_directives', directives });
  for (const notification of notifications) effects.push({ type: 'notify', ...notification });

  const directedAt = directives.length > 0 ? now.wallMs : monitor.directedAt;
  const counts = { ...deeds.counts, directives: directives.length };
  const counted = addToCounters({ ...monitor, sealedMemory, directedAt }, counts);
  return sealedResult ? { ...counted, phase: 'closed' } : counted;
}

function noteActions({ notes = [] }: Deeds, { effects }: Step): void {
  if (notes.length > 0) effects.push({ type: 'note_actions', notes });
}

/** No tick will ask an idle monitor for its next look. */
function keepLooking(monitor: MonitorRecord): MonitorRecord {
  return monitor.isIdle ? { ...monitor, lookAt: nextLookAt(monitor) } : monitor;
}

function taskOf(monitor: MonitorRecord): Look['task'] {
  if (monitor.phase === 'closing') return 'last-look';
  return needsQualifying(monitor) ? 'qualify' : 'look';
}

function keepsInterval(monitor: MonitorRecord): boolean {
  return taskOf(monitor) === 'look' && !monitor.owesLook && !(monitor.actsAtOnce && monitor.findings > 0);
}

function nextLookAt(monitor: MonitorRecord): number {
  const { lookedAt, intervalMs, retryAt, awaitsReceiptUntil = 0 } = monitor;
  if (monitor.phase === 'closing') return 0;

  const dueAt = lookedAt && keepsInterval(monitor) ? lookedAt.uptimeMs + intervalMs : (retryAt?.uptimeMs ?? 0);
  return Math.max(dueAt, awaitsReceiptUntil);
}

// Every decision about a tree monitor.

import type { Time } from '../platform/store/clock.ts';
import {
  act,
  addToCounters,
  claimLook,
  countDropped,
  dropFindings,
  finishLook,
  renewLook,
  requestLook,
} from './change-looks.ts';
import { MAX_FINDINGS } from './findings.ts';
import { REMEMBERED_ACTIONS } from './memory.ts';
import { countersFor } from './model-cost.ts';
import type { MonitorEffect, MonitorEvent, Step } from './monitor-events.ts';
import {
  isActive,
  type MonitorCounters,
  type MonitorPlan,
  type MonitorRecord,
  needsQualifying,
  tickInterval,
  whyBlind,
} from './monitor-record.ts';

const MODEL_FAILED = 'model';
// Releases are directives too, and directives may settle in any order.
const KEPT_OUTCOMES = 4 * REMEMBERED_ACTIONS;

export const NO_COUNTS: MonitorCounters = {
  looks: 0,
  modelCalls: 0,
  inputTokens: 0,
  outputTokens: 0,
  costNanoUsd: 0,
  unpricedTokens: 0,
  directives: 0,
  directivesDelivered: 0,
  directivesDropped: 0,
  findingsDropped: 0,
  denials: 0,
  shadowActions: 0,
};

/** It is off until its plan is applied to it. */
export function newMonitor(
  id: string,
  conversation: string,
  { off: _off, blindSpot: _blindSpot, ...plan }: MonitorPlan,
): MonitorRecord {
  return { id, conversation, ...plan, phase: 'off', reason: 'stopped', failures: 0, findings: 0, counters: NO_COUNTS };
}

export function changeMonitor(
  monitor: MonitorRecord,
  event: MonitorEvent,
  now: Time,
): { record: MonitorRecord; effects: MonitorEffect[] } {
  const step: Step = { now, effects: [] };
  const record = decide(monitor, event, step);
  if (tickInterval(record) !== tickInterval(monitor)) step.effects.push({ type: 'check_schedule', at: now.uptimeMs });

  const [wasBlind, blind] = [whyBlind(monitor), whyBlind(record)];
  if (blind && !wasBlind) step.effects.push({ type: 'notify', kind: 'blind', sealed: blind.sealed });
  if (blind?.sealed !== wasBlind?.sealed) step.effects.push({ type: 'signal_monitors' });

  const troubledAt = needsAttention(record) ? (record.troubledAt ?? now.wallMs) : undefined;
  return { record: troubledAt === record.troubledAt ? record : { ...record, troubledAt }, effects: step.effects };
}

function decide(monitor: MonitorRecord, event: MonitorEvent, step: Step): MonitorRecord {
  switch (event.type) {
    case 'planned':
      return isOver(monitor) ? monitor : applyPlan(monitor, event.plan, step);

    case 'conversation_closed':
      return isOver(monitor) ? monitor : close(monitor, step);

    case 'found': {
      if (!isActive(monitor)) return monitor;
      const kept = Math.min(event.count, MAX_FINDINGS - monitor.findings);
      return requestLook(
        countDropped({ ...monitor, findings: monitor.findings + kept }, event.count - kept, step),
        step,
      );
    }

    case 'look_claimed':
      return claimLook(monitor, event, step);
    case 'look_renewed':
      return renewLook(monitor, event, step);
    case 'look_finished':
      return finishLook(monitor, event, step);

    case 'asked':
      return isActive(monitor) ? afterAsking(monitor, event, step) : monitor;

    case 'blind_spot_seen':
      return monitor.seenBlindSpot
        ? monitor
        : { ...monitor, seenBlindSpot: { ...event.blindSpot, at: step.now.wallMs } };

    case 'blind_spots_mended':
      return event.fingerprints.includes(monitor.seenBlindSpot?.fingerprint ?? '')
        ? { ...monitor, seenBlindSpot: undefined }
        : monitor;

    case 'released': {
      // Its clocks run again. If the hold was its own, it must see how far its episodes had got, and allow as much again.
      const releasedAt = event.wasOwn ? step.now.uptimeMs : monitor.releasedAt;
      const released = { ...monitor, releasedAt, owesLook: true, restsOnEvents: undefined };
      return isActive(monitor) ? requestLook(released, step) : monitor;
    }

    case 'directive_settled': {
      const { directiveId, outcome } = event;
      const settled = [...(monitor.settled ?? []), { directiveId, outcome }].slice(-KEPT_OUTCOMES);
      const counts = outcome === 'delivered' ? { directivesDelivered: 1 } : { directivesDropped: 1 };
      const counted = addToCounters({ ...monitor, settled }, counts);
      if (monitor.awaitsReceiptUntil === undefined) return counted;

      // The sweep asks for the look that was put off.
      const lookAt = monitor.look || monitor.lookAt === undefined ? monitor.lookAt : step.now.uptimeMs;
      return { ...counted, awaitsReceiptUntil: undefined, lookAt };
    }
  }
}

/** A gate whose model fails is blind until the model next decides. */
function afterAsking(
  before: MonitorRecord,
  { deeds, cost, failure }: MonitorEvent & { type: 'asked' },
  step: Step,
): MonitorRecord {
  const monitor = act(addToCounters(before, countersFor(cost ?? {})), deeds, step);
  if (!cost) return monitor;

  step.effects.push({ type: 'count', tally: ['model_tokens', 'input', cost.inputTokens] });
  step.effects.push({ type: 'count', tally: ['model_tokens', 'output', cost.outputTokens] });
  const blindSpot = failure && { fingerprint: MODEL_FAILED, sealed: failure.sealedError, at: step.now.wallMs };
  const seen = monitor.seenBlindSpot;
  if (!blindSpot) return seen?.fingerprint === MODEL_FAILED ? { ...monitor, seenBlindSpot: undefined } : monitor;
  return seen ? monitor : { ...monitor, seenBlindSpot: blindSpot };
}

function applyPlan(before: MonitorRecord, { off, blindSpot, ...plan }: MonitorPlan, step: Step): MonitorRecord {
  const isKnown = blindSpot?.fingerprint === before.plannedBlindSpot?.fingerprint;
  const isEdited = plan.fingerprint !== before.fingerprint;
  const isTurnedOff = off !== undefined && before.phase === 'on';

  const fields = {
    ...withoutPhase(isTurnedOff ? dropFindings(voidLook(before), step) : before),
    ...plan,
    qualifier: plan.qualifier,
    qualified: plan.qualifier === before.qualifier ? before.qualified : undefined,
    plannedBlindSpot: isKnown ? before.plannedBlindSpot : blindSpot && { ...blindSpot, at: step.now.wallMs },
    // The edit may be what mends it.
    seenBlindSpot: isEdited ? undefined : before.seenBlindSpot,
    retryAt: isEdited ? undefined : before.retryAt,
    isIdle: isEdited || off ? undefined : before.isIdle,
    restsOnEvents: isEdited || off ? undefined : before.restsOnEvents,
  };
  const monitor: MonitorRecord = off ? { ...fields, phase: 'off', reason: off } : { ...fields, phase: 'on' };

  return isActive(monitor) && (isEdited || !isActive(before)) ? requestLook(monitor, step) : monitor;
}

/** One that has run gets a last look. */
function close(monitor: MonitorRecord, step: Step): MonitorRecord {
  const hasRun = isActive(monitor) && (monitor.lookedAt !== undefined || !needsQualifying(monitor));
  const fields = withoutPhase(voidLook(monitor));

  return hasRun
    ? requestLook({ ...fields, phase: 'closing' }, step)
    : dropFindings({ ...fields, phase: 'closed' }, step);
}

function voidLook(monitor: MonitorRecord): MonitorRecord {
  return monitor.look ? { ...monitor, look: { ...monitor.look, isVoid: true } } : monitor;
}

function withoutPhase(monitor: MonitorRecord): Omit<MonitorRecord, 'phase'> {
  const { phase: _phase, reason: _reason, ...fields } = { reason: undefined, ...monitor };
  return fields;
}

function isOver({ phase }: MonitorRecord): boolean {
  return phase === 'closing' || phase === 'closed';
}

function needsAttention(monitor: MonitorRecord): boolean {
  const isFailing = monitor.phase === 'on' && (monitor.failures > 0 || monitor.findingsDroppedAt !== undefined);
  return !isOver(monitor) && (monitor.isBroken || isFailing || whyBlind(monitor) !== undefined);
}

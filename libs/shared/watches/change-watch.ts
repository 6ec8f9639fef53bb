// Every decision about a watch. docs/architecture.md has the diagram of its phases.

import type { Problem } from '../contract/fields.ts';
import { notOpen } from '../conversations/stored-conversations.ts';
import type { Time } from '../platform/store/clock.ts';
import type { Change } from '../platform/store/record-type.ts';
import { applyReport, changeAccounts, droppedLines, NO_ACCOUNTS, writeOffWatcher } from './accounts.ts';
import { addBatch, changeFirstBatch, loseText, mute, notifyOnce, settleFirstBatch } from './change-batches.ts';
import type { Push, Step, WatchEffect, WatchEvent, WatcherEvent } from './watch-events.ts';
import {
  type Ending,
  hasEnding,
  isAnnounced,
  isHeldBy,
  isReleased,
  type WatchIn,
  type WatchRecord,
} from './watch-record.ts';

const INTERRUPTED: Ending = {
  state: 'interrupted',
  error: { code: 'monitor_interrupted', message: 'Its watcher stopped or was lost. The command was not run again.' },
};

const KEEPER_LOST: Ending = {
  state: 'interrupted',
  error: {
    code: 'monitor_interrupted',
    message:
      'Its computer restarted, its keeper was killed, or its machine stayed away. The command was not run again.',
  },
};

// The receipt of a durable watch's wake may come once the host finds the service again. Or the wake never arrived.
const RECEIPT_AFTER_RESTART_MS = 5_000;

// A receipt may be on its way as its host leaves.
const RECEIPT_AFTER_LEAVING_MS = 5_000;

const KEPT_INPUTS = 8;

const CLOSED_BECAUSE = {
  ended: 'Its conversation ended.',
  terminated: 'A tree monitor terminated its conversation.',
  quit: 'Its agent host quit, and it was not durable.',
  lost: 'Its agent host stopped answering, and it was not durable.',
};

type Announced = WatchIn<'live' | 'stopping' | 'ended' | 'settled'>;

export type NewWatch = Pick<
  WatchRecord,
  'id' | 'conversation' | 'conversationId' | 'machine' | 'run' | 'description' | 'agentId' | 'chainDepth'
> &
  Pick<WatchRecord, 'policy' | 'idempotency' | 'hostSandbox' | 'startBy'>;

export function newWatch(fields: NewWatch, now: Time): WatchRecord {
  return {
    ...fields,
    phase: 'admitted',
    state: 'starting',
    startedAt: now.wallMs,
    startDueAt: now.uptimeMs + fields.startBy - now.wallMs,
    accounts: NO_ACCOUNTS,
    revision: 0,
    toldDrops: 0,
    lastBatch: 0,
    batches: [],
    seq: 0,
  };
}

/** An event that does not apply gives the same record back, and no effects. */
export function changeWatch(watch: WatchRecord, event: WatchEvent, now: Time): Change<WatchRecord, WatchEffect> {
  const step: Step = { now, effects: [] };
  return { record: decide(watch, event, step), effects: step.effects };
}

function decide(watch: WatchRecord, event: WatchEvent, step: Step): WatchRecord | undefined {
  if ('run' in event) return isHeldBy(watch, event.run) ? hearWatcher(watch, event, step) : watch;

  switch (event.type) {
    case 'stopped': {
      if (!isAnnounced(watch)) return watch;
      const cancelled = cancel(watch, event.message, step);
      if (!event.quiet || watch.phase === 'settled') return cancelled;
      return mute(cancelled, { outcome: 'skipped', kept: event.keepLines ? [] : undefined }, step);
    }

    case 'lines_returned': {
      const returned = changeAccounts(watch, { dropped: -event.lines, delivered: event.lines });
      for (const batch of watch.mute?.kept ?? []) step.effects.push({ type: 'delete_text', batch });
      const mute = watch.mute?.kept ? { ...watch.mute, kept: [] } : watch.mute;
      return { ...returned, mute, toldDrops: droppedLines(returned) };
    }

    case 'input_sent':
      return { ...watch, inputs: [...(watch.inputs ?? []), event.input].slice(-KEPT_INPUTS) };

    case 'watcher_lost':
      if (isReleased(watch)) return watch;
      if (watch.phase === 'admitted') return refuse(watch, notTaken(watch), step);
      step.effects.push({ type: 'warn', message: 'A watch has lost its watcher' });
      return release(writeOffWatcher(watch, step), event.ending ?? lossOf(watch), { lines: 0 }, step);

    case 'adopted':
      if (!watch.policy.durable || watch.phase === 'admitted' || isReleased(watch) || watch.run === event.by)
        return watch;
      return { ...watch, run: event.by, revision: 0 };

    case 'watcher_restarted': {
      const afterMs = watch.policy.durable && RECEIPT_AFTER_RESTART_MS;
      return watch.batches[0]?.terminal ? watch : changeFirstBatch(watch, { type: 'abandoned', afterMs }, step);
    }

    case 'conversation_closed':
      return close(watch, event.hasQuit ? 'quit' : event.state, step);

    case 'host_left':
      if (!watch.policy.durable) return close(watch, event.how, step);
      return changeFirstBatch(notifyOnce(watch, step), { type: 'abandoned', afterMs: RECEIPT_AFTER_LEAVING_MS }, step);

    case 'host_replaced': {
      // Only a wake that a poller took. A webhook may be what has started the new process.
      const delivery = watch.batches[0]?.delivery;
      const wasPolled = delivery?.stage === 'taken' && delivery.takeId !== undefined;
      return watch.policy.durable && wasPolled ? changeFirstBatch(watch, { type: 'abandoned' }, step) : watch;
    }

    case 'ended_unheard':
      return notifyOnce(watch, step);

    case 'delivery':
      return changeFirstBatch(watch, event.event, step);

    case 'text_lost':
      return loseText(watch, event.attemptId, step);

    case 'due':
      return actOnTimer(watch, step);
  }
}

function hearWatcher(watch: WatchRecord, event: WatcherEvent, step: Step): WatchRecord | undefined {
  const { wallMs } = step.now;

  switch (event.type) {
    case 'claimed':
      if (watch.phase !== 'admitted' || wallMs >= event.startBy) return watch;
      return { ...watch, phase: 'claimed', startedAt: wallMs };

    case 'began': {
      const announced = announce(watch, step);
      return announced.phase === 'live' ? { ...announced, state: 'running' } : announced;
    }

    case 'start_failed': {
      if (!isAnnounced(watch)) return refuse(watch, event.refusal, step);
      // That refusal names a pid, and operators read the record.
      const { code, message: cause } = event.refusal;
      const message = code === 'monitor_invalid' ? 'The process of "while_pid" was not running.' : cause;
      return release(
        watch,
        { state: 'spawn_failed', error: { code: 'monitor_spawn_failed', message } },
        { lines: 0 },
        step,
      );
    }

    case 'updated':
      return { ...watch, policy: event.policy };

    case 'reported':
      return event.revision > watch.revision ? applyReport(watch, event, 0, step) : watch;

    case 'pushed': {
      if (event.batch <= watch.lastBatch) return watch;
      const counted = applyReport(watch, event, event.lines, step);
      return event.ending
        ? release(counted, event.ending, event, step)
        : addBatch(announce(counted, step), event, step);
    }
  }
}

function lossOf({ policy }: WatchRecord): Ending {
  return policy.durable ? KEEPER_LOST : INTERRUPTED;
}

function announce(watch: WatchRecord, { effects }: Step): Announced {
  if (isAnnounced(watch)) return watch;

  const { startDueAt: _, ...fields } = watch;
  effects.push({ type: 'signal_api', topic: watch.id });
  return { ...fields, phase: 'live' };
}

/** With its record gone, no watcher can claim it. */
function refuse(watch: WatchRecord, refusal: Problem, { effects }: Step): undefined {
  effects.push({ type: 'store_refusal', refusal }, { type: 'signal_api', topic: watch.id });
  if (watch.phase === 'admitted') effects.push({ type: 'remove_start_job' });
}

/** The first ending that is recorded stands. */
function recordEnding(
  watch: Announced,
  { state, error }: Ending,
  step: Step,
): WatchIn<'stopping' | 'ended' | 'settled'> {
  if (hasEnding(watch)) return watch;

  step.effects.push({ type: 'note_ending' });
  return { ...watch, phase: 'stopping', state, error, endedAt: step.now.wallMs };
}

function cancel(watch: Announced, message: string, step: Step): WatchRecord {
  if (!hasEnding(watch)) step.effects.push({ type: 'signal_watcher', signal: { type: 'stop', id: watch.id } });
  return recordEnding(watch, { state: 'cancelled', error: { code: 'monitor_cancelled', message } }, step);
}

/** Its processes are gone: frees its slot, and queues its terminal wake behind any other. */
function release(watch: WatchRecord, ending: Ending, last: Pick<Push, 'lines'>, step: Step): WatchRecord {
  const { exitCode, signal } = ending;
  const stopping = recordEnding(announce(watch, step), ending, step);
  step.effects.push({ type: 'signal_api', topic: watch.id });
  return addBatch({ ...stopping, phase: 'ended', exitCode, signal }, last, step);
}

function close(watch: WatchRecord, cause: keyof typeof CLOSED_BECAUSE, step: Step): WatchRecord | undefined {
  const state = cause === 'terminated' ? cause : 'ended';
  if (watch.phase === 'settled') return watch;
  if (watch.phase === 'admitted') return refuse(watch, notOpen(state), step);

  if (!watch.mute) step.effects.push({ type: 'keep_untold' });
  const muted = mute(cancel(announce(watch, step), CLOSED_BECAUSE[cause], step), { outcome: 'dropped' }, step);
  // No receipt can come for a wake that is out, since the token has ended too.
  return state === 'ended' ? settleFirstBatch(muted, { outcome: 'unknown' }, step) : muted;
}

function actOnTimer(watch: WatchRecord, step: Step): WatchRecord | undefined {
  const { uptimeMs } = step.now;

  // This and the watcher's claim compete for the same record, and only one can win.
  if (!isAnnounced(watch)) {
    if (uptimeMs < watch.startDueAt && step.now.wallMs < watch.startBy) return watch;
    return watch.phase === 'claimed' ? announce(watch, step) : refuse(watch, notTaken(watch), step);
  }

  if (watch.batches.length > 0) return changeFirstBatch(watch, { type: 'due' }, step);
  if (watch.checkQueueAt === undefined || uptimeMs < watch.checkQueueAt) return watch;

  if (watch.phase === 'settled' && !watch.hasFailedJob) step.effects.push({ type: 'remove_queue' });
  return { ...watch, checkQueueAt: undefined };
}

function notTaken({ machine }: WatchRecord): Problem {
  return {
    code: 'machine_unavailable',
    message:
      `The watcher of machine "${machine}" did not take the start, and will not run it later. ` +
      'Check that it is running, then try again.',
  };
}

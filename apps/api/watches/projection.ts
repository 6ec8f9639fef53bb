import type { StartReceipt, Watch } from '../../../libs/shared/contract/watches.ts';
import type { Store } from '../../../libs/shared/platform/store/store.ts';
import { isoTime, isoTimeOrNull } from '../../../libs/shared/platform/time/iso-time.ts';
import { ACTIVITY_STEP_MS, ACTIVITY_STEPS } from '../../../libs/shared/watches/accounts.ts';
import type { WatchRecord } from '../../../libs/shared/watches/watch-record.ts';
import { hasEnding } from '../../../libs/shared/watches/watch-record.ts';
import { labelsOf } from '../conversations/labels.ts';

/** Names each field that is shown, so that nothing added to the record later is shown by accident. */
export function projectionOf(record: WatchRecord): Watch {
  const { policy } = record;
  const { watcher, delivery } = record.accounts;
  const ending = hasEnding(record) ? record : undefined;

  return {
    monitorId: record.id,
    conversationId: record.conversationId,
    agentId: record.agentId,
    machine: record.machine,
    description: record.description,
    state: record.state,
    startedAt: isoTime(record.startedAt),
    expiresAt: isoTime(record.startedAt + policy.runtimeMs),
    endedAt: isoTimeOrNull(ending?.endedAt),
    persistent: policy.persistent,
    durable: policy.durable,
    maxRuntimeMs: policy.persistent ? 0 : policy.runtimeMs,
    wakeOn: policy.wakeOn,
    dedupe: policy.dedupe,
    minWakeIntervalMs: policy.minWakeIntervalMs,
    maxWakes: policy.maxWakes ?? null,
    idleAfterMs: policy.idleAfterMs ?? null,
    exitCode: ending?.exitCode ?? null,
    signal: ending?.signal ?? null,
    error: ending?.error ?? null,
    terminalOutcome: record.phase === 'settled' ? record.terminalOutcome : null,
    countsIncomplete: record.countsIncomplete ?? false,
    activity: activityOf(record, ending?.endedAt ?? Date.now()),
    counters: {
      linesObserved: watcher.observed,
      linesDelivered: delivery.delivered,
      linesSuppressed: watcher.suppressed,
      linesFiltered: watcher.filtered,
      droppedLines: watcher.dropped + delivery.dropped,
      pendingLines: watcher.held + delivery.queued,
      batchesDelivered: delivery.followUps + delivery.steered,
      batchesSuppressed: watcher.batchesSuppressed,
      followUpWakes: delivery.followUps,
      steeredWakes: delivery.steered,
      silentWakes: delivery.silent,
      unknownDispositionWakes: delivery.unknown,
    },
  };
}

/** For an operator, who sees the watches of many conversations. */
export async function labelledProjections(store: Store, records: WatchRecord[]): Promise<Watch[]> {
  const labels = await labelsOf(
    store,
    records.map(({ conversation }) => conversation),
  );
  return records.map((record) => ({ ...projectionOf(record), conversationLabel: labels.get(record.conversation) }));
}

function activityOf({ activity = { step: 0, lines: [] } }: WatchRecord, until: number): number[] {
  const quietSteps = Math.min(ACTIVITY_STEPS, Math.max(0, Math.floor(until / ACTIVITY_STEP_MS) - activity.step));
  const zeros = (length: number): number[] => Array(length).fill(0);
  return [...zeros(ACTIVITY_STEPS), ...activity.lines, ...zeros(quietSteps)].slice(-ACTIVITY_STEPS);
}

export function receiptOf(record: WatchRecord): StartReceipt {
  const watch = projectionOf(record);

  return {
    monitor_id: watch.monitorId,
    state: watch.state,
    started_at: watch.startedAt,
    persistent: watch.persistent,
    durable: watch.durable,
    max_runtime_ms: watch.maxRuntimeMs,
    expires_at: watch.expiresAt,
    wake_on: watch.wakeOn,
    dedupe: watch.dedupe,
    min_wake_interval_ms: watch.minWakeIntervalMs,
    machine: watch.machine,
  };
}

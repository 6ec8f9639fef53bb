import type { Backend } from '../../../libs/shared/backend/backend.ts';
import type { Problem } from '../../../libs/shared/contract/fields.ts';
import type { Monitor, MonitorAction } from '../../../libs/shared/contract/monitors.ts';
import { storedSettings } from '../../../libs/shared/conversations/conversation-of.ts';
import type { ConversationRecord } from '../../../libs/shared/conversations/conversation-record.ts';
import { firstOutcomeOf, type RememberedAction } from '../../../libs/shared/monitors/action-outcome.ts';
import { NO_COUNTS } from '../../../libs/shared/monitors/change-monitor.ts';
import { memoryOf } from '../../../libs/shared/monitors/deeds.ts';
import { MAX_FINDINGS } from '../../../libs/shared/monitors/findings.ts';
import type { MonitorRecord } from '../../../libs/shared/monitors/monitor-record.ts';
import { needsQualifying, whyBlind } from '../../../libs/shared/monitors/monitor-record.ts';
import { monitorPlaces } from '../../../libs/shared/monitors/places.ts';
import type { Spec } from '../../../libs/shared/monitors/resolve.ts';
import type { StoredMonitor } from '../../../libs/shared/monitors/stored-monitors.ts';
import type { Seal } from '../../../libs/shared/platform/crypto/seal.ts';
import { isoTime, isoTimeOrNull } from '../../../libs/shared/platform/time/iso-time.ts';
import { NANO } from '../../../libs/shared/tree/usage.ts';

const SENT_KINDS = ['inject', 'interrupt', 'terminate'];

export function stateOf(monitor: MonitorRecord): Monitor['state'] {
  if (monitor.phase === 'off') return monitor.reason;
  if (monitor.phase !== 'on') return 'stopped';
  if (monitor.failures > 0) return 'backoff';
  if (monitor.qualified === false) return 'skipped';
  if (needsQualifying(monitor)) return 'qualifying';
  return whyBlind(monitor) ? 'blind' : 'running';
}

/** Without a record it is a definition alone, which has done nothing. */
export function viewOf(
  backend: Backend,
  spec: Spec,
  conversation: ConversationRecord | null,
  record?: MonitorRecord,
): Monitor {
  const { name, definition } = spec;
  const { config, durableSeal } = backend;

  const state = record ? stateOf(record) : (spec.hold ?? 'running');
  const actions = record ? memoryOf(durableSeal, record).actions.map((action) => shownAction(record, action)) : [];
  const error = record && lastErrorOf(record, durableSeal);
  const { costNanoUsd, ...counters } = record?.counters ?? NO_COUNTS;

  return {
    name,
    description: '',
    ...definition,
    interval: definition?.interval ?? config.monitor.default_interval,
    conversationId: conversation?.id ?? null,
    conversationLabel: conversation ? storedSettings(conversation).label : undefined,
    source: spec.source,
    path: spec.path ?? null,
    state,
    fileError: spec.fileError ?? null,
    lastError: error ? { code: error.code, message: error.message, at: isoTime(error.at) } : null,
    retryAt: isoTimeOrNull(state === 'backoff' ? record?.retryAt?.wallMs : undefined),
    lastLookAt: isoTimeOrNull(record?.lookedAt?.wallMs),
    lastAction: actions.at(-1) ?? null,
    recentActions: actions,
    counters: { ...counters, costUsd: costNanoUsd / NANO },
  };
}

export function viewOfStored(backend: Backend, conversation: ConversationRecord, stored: StoredMonitor): Monitor {
  const { monitor, sealedSpec } = stored;
  return viewOf(
    backend,
    backend.durableSeal.mustOpen(monitorPlaces.spec(monitor.id), sealedSpec),
    conversation,
    monitor,
  );
}

function shownAction({ settled = [] }: MonitorRecord, remembered: RememberedAction): MonitorAction {
  const { directiveId, ...action } = remembered;
  const outcome = settled.find((one) => one.directiveId === directiveId)?.outcome ?? firstOutcomeOf(remembered);
  // An earlier release did not note which directive an action became.
  const isUnknown = outcome === 'recorded' && !action.shadow && !action.lastLook && SENT_KINDS.includes(action.kind);
  return { ...action, outcome: isUnknown ? 'unknown' : outcome };
}

function lastErrorOf(monitor: MonitorRecord, seal: Seal): (Problem & { at: number }) | undefined {
  const { id, lastError, findingsDroppedAt: at, counters } = monitor;
  const blind = monitor.failures === 0 && whyBlind(monitor);
  if (blind) return { ...seal.mustOpen(monitorPlaces.error(id), blind.sealed), at: blind.at };

  // While it fails, the failure is the cause of the rest.
  if (at === undefined || (lastError && (monitor.failures > 0 || lastError.at > at))) {
    return lastError && { ...seal.mustOpen(monitorPlaces.error(id), lastError.sealed), at: lastError.at };
  }

  const message =
    `${counters.findingsDropped} of the calls and other findings that fit "when" were never judged: ` +
    `more than ${MAX_FINDINGS} were waiting, or the monitor was paused or stopped first.`;
  return { code: 'findings_dropped', message, at };
}

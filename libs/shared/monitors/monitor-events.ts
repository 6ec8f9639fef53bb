import type { DirectiveKind } from '../contract/deliveries.ts';
import type { ActionOutcome } from '../contract/monitors.ts';
import type { ActionNote } from '../conversations/journal.ts';
import type { Tally } from '../platform/metrics/metrics.ts';
import type { Time } from '../platform/store/clock.ts';
import type { BlindSpot, MonitorCounters, MonitorPlan } from './monitor-record.ts';

/** What a monitor's own model has used. A replay's report holds these beside the `costUsd` of the recorded run. */
export interface Cost extends Pick<MonitorCounters, 'modelCalls' | 'inputTokens' | 'outputTokens'> {
  monitorCostUsd: number;
  monitorUnpricedTokens: number;
}

export interface NewDirective {
  id: string;
  kind: DirectiveKind;
  agentId: string;
  isUrgent: boolean;
  isHold?: boolean;
  /** It is queued however many others wait. A hold and a termination always are. */
  isEssential?: boolean;
  sealed: string;
}

/** What a look or a gate has decided, sealed for the store. */
export interface Deeds {
  /** Absent if it is as it was. */
  sealedMemory?: string;
  directives: NewDirective[];
  /** What history keeps of its actions. */
  notes?: ActionNote[];
  /** Present if it terminates the conversation, or puts it on hold. */
  sealedResult?: string;
  sealedHold?: string;
  /** What a person is to be told, besides those two. */
  notifications?: { kind: 'notify' | 'deny'; sealed: string }[];
  counts?: Pick<MonitorCounters, 'denials' | 'shadowActions'>;
}

export type LookOutcome = { sealedError?: string } & (
  | { type: 'qualified'; runs: boolean }
  | ({ type: 'looked'; findingsUsed: number; isIdle: boolean; restsOnEvents: boolean; hasWarned?: boolean } & Deeds)
  /** `isForGood` says that only a person can mend it. */
  | { type: 'failed'; retryInMs: number; isForGood?: boolean }
  | { type: 'abandoned' }
);

export type MonitorEvent =
  | { type: 'planned'; plan: MonitorPlan }
  | { type: 'conversation_closed' }
  /** Its rules found this many things as events arrived. */
  | { type: 'found'; count: number }
  /** Any number of workers may ask, at any time. `tickEveryMs` says that a job scheduler asks. */
  | { type: 'look_claimed'; lookId: string; leaseMs: number; tickEveryMs?: number; isAway?: boolean }
  | { type: 'look_renewed'; lookId: string; leaseMs: number }
  | { type: 'look_finished'; lookId: string; outcome: LookOutcome; cost: Cost }
  /** As a gate, it was asked. `failure` is present if its model gave no decision. */
  | { type: 'asked'; deeds: Deeds; cost?: Cost; failure?: { sealedError: string } }
  | { type: 'blind_spot_seen'; blindSpot: BlindSpot }
  /** The blind spots with these fingerprints have gone. */
  | { type: 'blind_spots_mended'; fingerprints: string[] }
  /** Its conversation's hold was lifted, or its host has come back. */
  | { type: 'released'; wasOwn: boolean }
  | { type: 'directive_settled'; directiveId: string; outcome: ActionOutcome };

export type MonitorEffect =
  /** Adds a job that asks for a look. */
  | { type: 'request_look' }
  /** At this uptime, the sweep sets or removes its job scheduler. */
  | { type: 'check_schedule'; at: number }
  /** Takes the oldest findings off its list. */
  | { type: 'remove_findings'; count: number }
  | { type: 'signal_monitors' }
  | { type: 'terminate'; sealedResult: string }
  | { type: 'hold'; sealed: string }
  | { type: 'notify'; kind: 'notify' | 'deny' | 'blind'; sealed: string }
  | { type: 'queue_directives'; directives: NewDirective[] }
  | { type: 'note_actions'; notes: ActionNote[] }
  | { type: 'count'; tally: Tally }
  | { type: 'warn'; message: string };

/** What the steps of one change share: the time, and the effects so far. */
export interface Step {
  now: Time;
  effects: MonitorEffect[];
}

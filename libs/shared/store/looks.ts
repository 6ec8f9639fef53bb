import type { DirectiveKind } from '../contract/deliveries.ts';
import type { MonitorRecord } from './monitors.ts';
import type { LuaList, Store } from './store.ts';
import type { Sweep } from './sweep.ts';
import type { StoredScene } from './trees.ts';

export interface LookName {
  monitorId: string;
  lookId: string;
}

/** The conversation, by its uid, must be synced before anything is decided. */
export interface Unsynced {
  unsynced: string;
}

export interface ClaimedLook extends StoredScene {
  task: 'qualify' | 'look' | 'last-look';
  monitor: MonitorRecord;
  sealedSpec: string;
}

/** Undefined unless a look is due and nobody else has it. `tickEveryMs` says that a scheduler asks. */
export function claimLook(
  store: Store,
  claim: LookName & { leaseMs: number; tickEveryMs?: number },
): Promise<ClaimedLook | Unsynced | undefined> {
  return store.run('claim-look', claim);
}

/** Gives the ids of the looks that can no longer deliver anything. */
export function renewLooks(store: Store, looks: LookName[], leaseMs: number): Promise<LuaList<string>> {
  return store.run('renew-looks', { looks, leaseMs });
}

export interface QueuedDirective {
  id: string;
  kind: DirectiveKind;
  agentId: string;
  isUrgent: boolean;
  sealed: string;
}

export type LookOutcome = { sealedError?: string } & (
  | { type: 'qualified'; runs: boolean }
  | {
      type: 'looked';
      sealedMemory: string;
      findingsUsed: number;
      directives: QueuedDirective[];
      sealedResult?: string;
      /** It acts by rules, none of which holds or is about time. Until a finding comes, a look would change nothing. */
      restsOnEvents: boolean;
    }
  | { type: 'failed'; retryInMs: number }
  | { type: 'abandoned' }
);

export interface Cost {
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
}

/** Only the first call for a look does anything, and after a pause or an ending it only counts the cost. */
export function finishLook(
  store: Store,
  look: LookName & { outcome: LookOutcome; cost: Cost },
): Promise<Unsynced | undefined> {
  return store.run('finish-look', look);
}

/** How often a monitor should tick. Absent if it should have no scheduler. */
export interface Schedule {
  monitorId: string;
  everyMs?: number;
}

export function sweepMonitors(
  store: Store,
): Promise<Sweep & { unsynced: LuaList<string>; schedules: LuaList<Schedule>; due: LuaList<string> }> {
  return store.run('sweep-monitors', {});
}

/** Says what a scheduler was set to. If that is no longer wanted, it comes up in the next sweep. */
export function confirmSchedule(store: Store, schedule: Schedule): Promise<void> {
  return store.run('confirm-schedule', schedule);
}

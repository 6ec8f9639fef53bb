import type { MachineRecord } from './records.ts';
import type { WatchSignal } from './signals.ts';
import type { LuaList, Store } from './store.ts';

export interface Registration {
  name: string;
  run: string;
  ledger: string;
  leaseMs: number;
  maxActive: number;
  /** True at a watcher's start, when it knows that no other is using its ledger. */
  takeOver: boolean;
}

/** Takes a machine's name, and interrupts what an earlier run left. False if a live watcher has the name. */
export function registerMachine(store: Store, registration: Registration): Promise<boolean> {
  return store.run('register-machine', registration);
}

export interface Run {
  name: string;
  run: string;
}

/** False if the run has lost the name. Its writes are refused from then on. */
export function renewMachine(store: Store, run: Run): Promise<boolean> {
  return store.run('renew-machine', run);
}

export function leaveMachine(store: Store, run: Run): Promise<void> {
  return store.run('leave-machine', run);
}

/** A watch that a watcher holds, and the batch whose outcome it waits for, if any. */
export interface Holding {
  id: string;
  awaiting?: number;
}

/** Gives the signals that a watcher may have missed, and interrupts the watches that it no longer holds. */
export function reconcileMachine(store: Store, run: Run, holdings: Holding[]): Promise<LuaList<WatchSignal>> {
  return store.run('reconcile-machine', { ...run, holdings });
}

export interface Fleet {
  now: number;
  /** When a worker of each kind last swept. */
  wakeWorkerSeenAt?: number;
  treeMonitorWorkerSeenAt?: number;
  scheduledMonitors: number;
  machines: LuaList<{ machine: MachineRecord; activeWatches: number; unsettledWatches: number }>;
}

export function readFleet(store: Store): Promise<Fleet> {
  return store.run('read-fleet', {});
}

export interface Load {
  machines: LuaList<{ name: string; watches: number }>;
  /** The jobs that wait in the shared queues. For `wakes`, the watches that have one which has not settled. */
  queues: Record<'starts' | 'doorbell' | 'ticks' | 'wakes', number>;
}

export function readLoad(store: Store): Promise<Load> {
  return store.run('read-load', {});
}

/** Marks an empty Redis as ours. False if it was marked under another secret. */
export function adoptStore(store: Store, secretCheck: string): Promise<boolean> {
  return store.run('adopt-store', { secretCheck });
}

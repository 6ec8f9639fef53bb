import type { Monitor } from '../contract/monitors.ts';
import type { ConversationRecord } from './records.ts';
import type { LuaList, Store } from './store.ts';

/** What the scripts need to know of a definition. The rest is in the sealed spec. */
export interface MonitorPlan {
  id: string;
  name: string;
  source: string;
  hold?: 'paused' | 'stopped' | 'invalid';
  /** Fingerprints of the definition, and of its qualifier if it has one. */
  print: string;
  qualifier?: string;
  intervalMs: number;
  when?: string;
  /** It needs no model, so it does not wait for its interval to act on a finding. */
  actsAtOnce?: true;
  /** Its file is wrong, or a change no longer fits it. */
  isBroken?: true;
}

export type PlannedMonitor = MonitorPlan & { sealedSpec: string };

export interface MonitorRecord extends MonitorPlan {
  conversation: string;
  /** The qualifier's answer. Absent while it has yet to be asked. */
  qualified?: boolean;
  /** Its conversation is over. It is `closing` until its last look. */
  closed?: 'closing' | 'done';
  failures: number;
  notBefore?: number;
  lookedAt?: number;
  lastError?: { sealed: string; at: number };
  sealedMemory?: string;
  findings: LuaList<string>;
  counters: Monitor['counters'];
}

export interface StoredMonitors {
  conversation: ConversationRecord;
  /** `filesReadFor` is the revision of the conversation for which its machine last read the files. */
  sources?: { version: number; sealed: string; filesReadFor?: number };
  sealedGlobal?: string;
  /** Present while something that its monitors depend on has changed since they were synced. */
  mark?: string;
  hasWatcher: boolean;
  monitors: LuaList<{ monitor: MonitorRecord; sealedSpec: string }>;
}

export function readMonitors(store: Store, uid: string): Promise<StoredMonitors | undefined> {
  return store.run('read-monitors', { conversation: uid });
}

export interface MonitorsChange {
  conversation: string;
  version: number;
  mark?: string;
  sealed: string;
  filesReadFor?: number;
  monitors: PlannedMonitor[];
}

/** False if anything that they were worked out from has changed since it was read. */
export function writeMonitors(store: Store, change: MonitorsChange): Promise<boolean> {
  return store.run('write-monitors', change);
}

export function readGlobalMonitors(store: Store): Promise<{ version: number; sealed: string } | undefined> {
  return store.run('read-global-monitors', {});
}

/** Marks every open conversation as needing a sync. False if another wrote first. */
export function writeGlobalMonitors(store: Store, change: { version: number; sealed: string }): Promise<boolean> {
  return store.run('write-global-monitors', change);
}

/** For a start, at which the config may have changed. */
export function markAllUnsynced(store: Store): Promise<void> {
  return store.run('mark-all-unsynced', {});
}

/** The uids of the open conversations whose monitor files this machine reads. */
export function conversationsOn(store: Store, machine: string): Promise<LuaList<string>> {
  return store.run('list-machine-conversations', { machine });
}

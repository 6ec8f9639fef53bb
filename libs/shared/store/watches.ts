import type { Ending, WatcherAccounts, WatchRecord } from './records.ts';
import type { LuaList, PageRequest, Slice, Store } from './store.ts';

/** With `conversation`, a uid, the watches of any other conversation do not exist. */
export interface Scope {
  conversation?: string;
}

export function getWatch(store: Store, query: Scope & { id: string }): Promise<WatchRecord | undefined> {
  return store.run('get-watch', query);
}

export function listWatches(store: Store, query: Scope & PageRequest): Promise<Slice<WatchRecord>> {
  return store.run('list-watches', query);
}

export function stopWatch(
  store: Store,
  stop: Scope & { id: string; quiet: boolean; keepLines: boolean; message: string },
): Promise<{ watch: WatchRecord; stopped: boolean } | undefined> {
  return store.run('stop-watch', stop);
}

/** The batches that a quiet stop kept back. Each is given out once. */
export function takeLastBatches(store: Store, id: string): Promise<LuaList<{ batch: number; sealed: string }>> {
  return store.run('take-last-batches', { id });
}

/** Counts lines of those batches as delivered. Answers how many dropped lines the agent has not been told of. */
export function countLastLines(store: Store, id: string, lines: number): Promise<number> {
  return store.run('count-last-lines', { id, lines });
}

export interface Report {
  id: string;
  /** Rises with each report, so that a late one cannot undo a newer. */
  revision: number;
  accounts: WatcherAccounts;
}

export function reportAccounts(store: Store, run: string, reports: Report[]): Promise<void> {
  return store.run('report-accounts', { run, reports });
}

export interface Push extends Report {
  run: string;
  /** Counts from 1. Pushing a number again changes nothing, so a push whose reply was lost can be repeated. */
  batch: number;
  lines: number;
  sealed: string;
  /** How long ago its oldest line was read. Absent where there is none, or the wait was asked for with `wake_on`. */
  ageMs?: number;
  /** Makes this the terminal batch, and frees the watch's slot. */
  ending?: Ending;
}

/** False if the watch no longer belongs to this run. */
export function pushBatch(store: Store, { sealed, ...push }: Push): Promise<boolean> {
  return store.run('push-batch', push, sealed);
}

import type { Ending, WatcherAccounts, WatchRecord } from './records.ts';
import type { PageRequest, Slice, Store } from './store.ts';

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
  stop: Scope & { id: string; quiet: boolean; message: string },
): Promise<{ watch: WatchRecord; stopped: boolean } | undefined> {
  return store.run('stop-watch', stop);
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
  /** Makes this the terminal batch, and frees the watch's slot. */
  ending?: Ending;
}

/** False if the watch no longer belongs to this run. */
export function pushBatch(store: Store, push: Push): Promise<boolean> {
  return store.run('push-batch', push);
}

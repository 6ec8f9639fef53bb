import type { LiveWatch, Scene } from '../tree/snapshot.ts';
import type { ConversationRecord } from './records.ts';
import type { LuaList, Store } from './store.ts';

export interface StoredScene {
  conversation: ConversationRecord;
  sealedTree?: string;
  watches: LuaList<LiveWatch>;
  endedWatches: LuaList<Scene['endedWatches'][number]>;
  now: number;
}

export function readScene(store: Store, uid: string): Promise<StoredScene | undefined> {
  return store.run('read-scene', { conversation: uid });
}

export function readEntries(
  store: Store,
  query: { conversation: string; agents: number[]; each: number },
): Promise<LuaList<LuaList<string>>> {
  return store.run('read-entries', query);
}

export interface TreeToChange {
  conversation: ConversationRecord;
  tree?: { version: number; sealed: string };
  /** Those of the event ids asked about that have been seen. */
  seen: LuaList<string>;
  /** The `when` of each monitor that is listening, as JSON. */
  rules: LuaList<{ monitorId: string; when: string }>;
  /** Its monitors must be synced before their rules can be trusted. */
  unsynced?: true;
  now: number;
}

export function readTreeToChange(
  store: Store,
  query: { conversation: string; ids: string[] },
): Promise<TreeToChange | undefined> {
  return store.run('read-tree-to-change', query);
}

export interface TreeChange {
  conversation: string;
  version: number;
  sealed: string;
  ids: string[];
  entries: { agent: number; sealed: string[] }[];
  keptEntries: number;
  /** The numbers of agents that the tree no longer holds. */
  forgotten: number[];
  /** The ids of agents that have ended. */
  ended: string[];
  findings: { monitorId: string; sealed: string[] }[];
  maxFindings: number;
}

/** False if the tree has changed since it was read, or the conversation is no longer open. */
export function writeTree(store: Store, change: TreeChange): Promise<boolean> {
  return store.run('write-tree', change);
}

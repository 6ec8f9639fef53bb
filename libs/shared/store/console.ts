import type { DirectiveKind } from '../contract/deliveries.ts';
import type { MonitorRecord } from './monitors.ts';
import type { WatchRecord } from './records.ts';
import type { LuaList, Store } from './store.ts';

export interface Trouble {
  watches: LuaList<WatchRecord>;
  monitors: LuaList<{ monitor: MonitorRecord; conversationId: string; sealedSpec: string }>;
  total: number;
  openConversations: number;
}

export function readTrouble(store: Store, limit: number): Promise<Trouble> {
  return store.run('read-trouble', { limit });
}

export type MomentRecord = { at: number; agentId: string; outcome: string } & (
  | { kind: 'wake'; monitorId: string; description: string; lines: number; ending?: string; silent?: boolean }
  | { kind: DirectiveKind; directiveId: string; sealed: string }
);

export function readTimeline(store: Store, uid: string): Promise<LuaList<MomentRecord>> {
  return store.run('read-timeline', { conversation: uid });
}

/** Only a fingerprint of a link's code is stored. */
export function issueLink(store: Store, print: string, lifeMs: number): Promise<void> {
  return store.run('issue-link', { print, lifeMs });
}

/** True at most once for each link. */
export function redeemLink(store: Store, print: string): Promise<boolean> {
  return store.run('redeem-link', { print });
}

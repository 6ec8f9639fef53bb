import type { Policy, Problem, WatchRecord } from './records.ts';
import type { Store } from './store.ts';

export interface StartJob {
  format: number;
  watchId: string;
  sealed: string;
}

export interface Admission {
  id: string;
  conversation: string;
  description: string;
  agentId: string;
  chainDepth: number;
  policy: Policy;
  sealed: string;
  startBy: number;
  maxPerConversation: number;
  idempotency?: { key: string; request: string };
  /** A refusal that the caller has already found. It applies unless this repeats an earlier start. */
  refusal?: Problem;
}

/** Checks the limits, takes a slot and queues the start. For a repeated key it names the earlier watch instead. */
export function admitStart(
  store: Store,
  admission: Admission,
): Promise<{ watchId: string; startBy: number } | { refusal: Problem }> {
  return store.run('admit-start', admission);
}

export type StartResult = { watch: WatchRecord } | { refusal: Problem };

/** Undefined while it is too early to say. Past its deadline, an unclaimed start is withdrawn for good. */
export function checkStart(store: Store, id: string): Promise<StartResult | undefined> {
  return store.run('check-start', { id });
}

/** Only one call ever answers true for a watch. */
export function claimStart(store: Store, claim: { id: string; run: string; startBy: number }): Promise<boolean> {
  return store.run('claim-start', claim);
}

export function confirmStart(store: Store, start: { id: string; run: string }): Promise<void> {
  return store.run('confirm-start', start);
}

/** The command did not begin. The caller gets a refusal or, if its receipt has gone out, a wake. */
export function failStart(store: Store, failure: { id: string; run: string; refusal: Problem }): Promise<void> {
  return store.run('fail-start', failure);
}

import type { Receipt } from '../contract/deliveries.ts';
import type { DirectiveRecord, WatchRecord } from './records.ts';
import type { LuaList, Store } from './store.ts';
import type { Sweep } from './sweep.ts';

/** One attempt to deliver a batch or a directive. Whoever is handed it is the only one who ever will be. */
export type Attempt = WakeAttempt | { id: string; receiptBy: number; directive: DirectiveRecord };

export interface WakeAttempt {
  id: string;
  watch: WatchRecord;
  seq: number;
  batch: number;
  terminal: boolean;
  /** Absent from an ending that is told from the record alone. */
  sealed?: string;
  textLost?: true;
  receiptBy: number;
  droppedLines: number;
  droppedSinceLastWake: number;
  linesSuppressed: number;
  linesFiltered: number;
  batchesSuppressed: number;
}

export interface Claim {
  /** A watch's id, or a directive's. */
  carrierId: string;
  attemptId: string;
  receiptTimeoutMs: number;
  /** A webhook whose sender is silent for this long counts as unknown. */
  leaseMs: number;
  /** The sender promises to post a webhook by then, or not at all. */
  sendWithinMs: number;
}

/** Claims a carrier's next attempt. One for the inbox is left there; one for a webhook is returned to be sent. */
export function claimAttempt(store: Store, claim: Claim): Promise<{ attempt: Attempt; webhook: string } | undefined> {
  return store.run('claim-attempt', claim);
}

export interface InboxFilter {
  kinds?: string[];
  agentId?: string;
}

export interface Take {
  conversation: string;
  takeId: string;
}

/** Puts back whatever a take took, if it took anything. */
export function undoTake(store: Store, take: Take): Promise<void> {
  return store.run('undo-take', take);
}

export function takeFromInbox(
  store: Store,
  take: InboxFilter & Take & { receiptTimeoutMs: number },
): Promise<{ attempt?: Attempt; ended?: true }> {
  return store.run('take-from-inbox', take);
}

export interface AttemptName {
  conversation: string;
  attemptId: string;
}

export function carrierOf(attempt: Attempt): WatchRecord | DirectiveRecord {
  return 'watch' in attempt ? attempt.watch : attempt.directive;
}

/** What a line of the log names it by. */
export function idsOf(attempt: Attempt): { monitorId: string; conversationId: string } {
  const monitorId = 'watch' in attempt ? attempt.watch.id : attempt.directive.monitorId;
  return { monitorId, conversationId: carrierOf(attempt).conversationId };
}

export function nameOf(attempt: Attempt): AttemptName {
  return { conversation: carrierOf(attempt).conversation, attemptId: attempt.id };
}

/** False if it was already settled: the first settlement wins. */
export function settleAttempt(store: Store, name: AttemptName, receipt: Receipt): Promise<boolean> {
  return store.run('settle-attempt', { ...name, ...receipt });
}

/** The webhook answered 202: the receipt will come by itself, whatever becomes of the sender. */
export function awaitReceipt(store: Store, name: AttemptName): Promise<void> {
  return store.run('await-receipt', name);
}

/** Counts the lines of a batch that cannot be opened as dropped. An ending comes back, to be sent without them. */
export function dropText(store: Store, name: AttemptName): Promise<WakeAttempt | undefined> {
  return store.run('drop-text', name);
}

export function renewSends(store: Store, sends: AttemptName[], leaseMs: number): Promise<void> {
  return store.run('renew-sends', { sends, leaseMs });
}

/** Acts on every deadline that has passed, and names the carriers that are ready for a claim. */
export function sweepDeliveries(
  store: Store,
  limits: { retentionMs: number; leaseMs: number },
): Promise<Sweep & { ready: LuaList<string>; lostMachines: LuaList<string> }> {
  return store.run('sweep-deliveries', limits);
}

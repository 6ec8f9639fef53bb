import { CONVERSATION } from '../../conversations/conversation-record.ts';
import { addToJournal } from '../../conversations/journal.ts';
import { addJobs, removeIfFinished, removeJob } from '../../deliveries/delivery-queue.ts';
import { type Outcome, TIMERS } from '../../deliveries/delivery-state.ts';
import { ringDoorbell } from '../../deliveries/doorbell.ts';
import { addToTimeline } from '../../deliveries/timeline.ts';
import { signalApi } from '../../platform/store/signals.ts';
import type { Store } from '../../platform/store/store.ts';
import type { Transaction } from '../../platform/store/transaction.ts';
import { hasAgentEnded } from '../../tree/stored-trees.ts';
import { ROOT } from '../../tree/tree.ts';
import { outcomeOfDirective } from '../action-outcome.ts';
import { changeMonitor } from '../change-monitor.ts';
import type { NewDirective } from '../monitor-events.ts';
import { MONITOR, type MonitorRecord } from '../monitor-record.ts';
import { changeDirective, type DirectiveEffect, type DirectiveEvent, newDirective } from './change-directive.ts';
import { DIRECTIVE, type DirectiveRecord, directivesOf } from './directive-record.ts';

const MAX_WAITING_DIRECTIVES = 100;
const CHECK_QUEUE_AFTER_MS = 2_000;

/** Has the sweep finish any job that is left over in a monitor's queue, and remove the queue if the monitor is gone. */
export function checkQueueLater(tx: Transaction, monitorId: string, afterMs = CHECK_QUEUE_AFTER_MS): void {
  tx.write('ZADD', TIMERS, tx.now.uptimeMs + afterMs, monitorId);
}

export async function queueDirectives(
  store: Store,
  tx: Transaction,
  { id: monitorId, conversation }: Pick<MonitorRecord, 'id' | 'conversation'>,
  wanted: NewDirective[],
): Promise<void> {
  const conversationId = (await tx.read(CONVERSATION, conversation))?.id ?? '';
  const room = MAX_WAITING_DIRECTIVES - (await tx.peek<number>('SCARD', directivesOf(conversation)));
  const directives: DirectiveRecord[] = [];

  for (const { isEssential, ...fields } of wanted) {
    if (fields.kind !== 'terminate' && !fields.isHold && !isEssential && directives.length >= room) {
      await recordOutcome(tx, { id: fields.id, monitorId, conversation }, 'dropped');
      continue;
    }

    const hasEnded = fields.agentId !== ROOT && (await hasAgentEnded(tx, conversation, fields.agentId));
    const address = { monitorId, conversation, conversationId, agentId: hasEnded ? ROOT : fields.agentId };
    const directive = newDirective({ ...fields, ...address }, tx.now.uptimeMs);
    tx.put(DIRECTIVE, directive.id, directive);
    directives.push(directive);
  }
  if (directives.length > 0) tx.followUp(() => addDirectiveJobs(store, monitorId, directives));
}

/** Puts the change that an event makes into the transaction, and gives the directive afterwards. */
export async function applyToDirective(
  store: Store,
  tx: Transaction,
  directive: DirectiveRecord,
  event: DirectiveEvent,
): Promise<DirectiveRecord | undefined> {
  const { record, effects } = changeDirective(directive, event, tx.now.uptimeMs);
  tx.put(DIRECTIVE, directive.id, record);
  for (const effect of effects) await applyEffect(store, tx, directive, effect);
  return record;
}

/** All of a conversation's directives that have not settled. */
export async function readDirectives(tx: Transaction, uid: string): Promise<DirectiveRecord[]> {
  const ids = await tx.query<string[]>('SMEMBERS', directivesOf(uid));
  const directives = await Promise.all(ids.map((id) => tx.tryRead(DIRECTIVE, id)));
  return directives.filter((directive) => directive !== undefined);
}

async function applyEffect(
  store: Store,
  tx: Transaction,
  directive: DirectiveRecord,
  effect: DirectiveEffect,
): Promise<void> {
  const { id, kind, monitorId, conversation, conversationId, agentId, sealed } = directive;

  switch (effect.type) {
    case 'add_job':
      tx.followUp(() => removeIfFinished(store.queues, monitorId, id));
      return tx.followUp(() => addDirectiveJobs(store, monitorId, [directive]));
    case 'remove_job':
      return tx.followUp(() => removeJob(store.queues, monitorId, id));
    case 'check_queue':
      return checkQueueLater(tx, monitorId);
    case 'signal_inbox':
      return signalApi(tx, conversation);
    case 'refused':
      return tx.count(['directives', 'busy', 1]);

    case 'settled': {
      const { outcome, isOverdue } = effect;
      if (isOverdue)
        tx.warn({ monitorId, conversationId }, 'A delivery got no receipt in time, or lost its sender; it is dropped');
      await addToTimeline(tx, conversation, { kind, at: tx.now.wallMs, agentId, outcome, directiveId: id, sealed });
      return recordOutcome(tx, directive, outcome);
    }
  }
}

async function recordOutcome(
  tx: Transaction,
  { id, monitorId, conversation }: Pick<DirectiveRecord, 'id' | 'monitorId' | 'conversation'>,
  outcome: Outcome,
): Promise<void> {
  const event = { type: 'directive_settled', directiveId: id, outcome: outcomeOfDirective(outcome) } as const;
  tx.count(['directives', outcome, 1]);
  addToJournal(tx, conversation, event);

  const monitor = await tx.tryRead(MONITOR, monitorId);
  if (monitor) tx.put(MONITOR, monitorId, changeMonitor(monitor, event, tx.now).record);
}

async function addDirectiveJobs(store: Store, monitorId: string, directives: DirectiveRecord[]): Promise<void> {
  const jobs = directives.map(({ id, kind }) => ({ id, name: kind, data: { directiveId: id } }));
  await addJobs(store.queues, monitorId, jobs, true);
  await ringDoorbell(store, monitorId);
}

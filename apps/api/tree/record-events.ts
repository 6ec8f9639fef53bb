import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import type { TreeEvent } from '../../../libs/shared/contract/events.ts';
import type { Problem } from '../../../libs/shared/contract/fields.ts';
import { workspaceOf } from '../../../libs/shared/conversations/conversation-of.ts';
import type { ConversationRecord } from '../../../libs/shared/conversations/conversation-record.ts';
import { CONVERSATION } from '../../../libs/shared/conversations/conversation-record.ts';
import { addToJournal } from '../../../libs/shared/conversations/journal.ts';
import { blindSpotIn, costUnknown, hasCostRule } from '../../../libs/shared/monitors/blind-spots.ts';
import { applyToDirective, readDirectives } from '../../../libs/shared/monitors/directives/stored-directives.ts';
import { type Ingestion, ingest, type Rules } from '../../../libs/shared/monitors/ingest.ts';
import { readMonitorList } from '../../../libs/shared/monitors/registry-records.ts';
import type { Finding } from '../../../libs/shared/monitors/rules.ts';
import { addFindings, mendBlindSpot, noteBlindSpot } from '../../../libs/shared/monitors/stored-monitors.ts';
import { onceSynced, Unsynced } from '../../../libs/shared/monitors/sync.ts';
import { uptimeAt } from '../../../libs/shared/platform/store/clock.ts';
import type { Transaction } from '../../../libs/shared/platform/store/transaction.ts';
import type { NumberedEntry } from '../../../libs/shared/tree/places.ts';
import { configuredRates } from '../../../libs/shared/tree/prices/configured-rates.ts';
import { priced } from '../../../libs/shared/tree/pricing.ts';
import { clockOf, readWatchResults } from '../../../libs/shared/tree/read-view.ts';
import { addEventIds, draftOf, seenEventIds } from '../../../libs/shared/tree/stored-trees.ts';
import type { Tree } from '../../../libs/shared/tree/tree.ts';
import { ROOT } from '../../../libs/shared/tree/tree.ts';
import { usageSince } from '../../../libs/shared/tree/usage.ts';
import { conversationEnded } from '../http/api-error.ts';

// A large request lets others have the event loop this often.
const SLICE_MS = 5;

/** What a request's events did to a draft of the tree. */
interface Applied {
  entries: Map<number, NumberedEntry[]>;
  /** For each list of rules. */
  findings: Finding[][];
  endedAgents: Set<string>;
}

/** Adds events to conversations' trees, and hands each monitor what its rules find: all of a request's, or none. */
export class EventRecorder {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Gives the conversation as it stood. One that is terminated records nothing more. */
  async record(uid: string, reported: TreeEvent[]): Promise<ConversationRecord> {
    const { store, config } = this.#backend;
    const events = await Promise.all(reported.map((event) => priced(event, config.prices)));
    return onceSynced(this.#backend, () => store.transactInTurn(`tree/${uid}`, (tx) => this.#record(tx, uid, events)));
  }

  async #record(tx: Transaction, uid: string, events: TreeEvent[]): Promise<ConversationRecord | Unsynced> {
    const { store, trees } = this.#backend;

    const conversation = await tx.read(CONVERSATION, uid);
    if (!conversation || conversation.state === 'ended') throw conversationEnded();
    if (conversation.state === 'terminated') return conversation;

    const [{ list, isSynced }, before] = await Promise.all([readMonitorList(tx, conversation), trees.read(tx, uid)]);
    if (!isSynced) return new Unsynced(uid);

    const { fresh, freshIds } = await this.#withoutRepeats(tx, uid, events);
    if (fresh.length === 0) return conversation;

    const listeners =
      list?.monitors.flatMap(({ when, ...rest }) => (when === undefined ? [] : [{ ...rest, when }])) ?? [];
    const tree = draftOf(before, new Set(fresh.map(({ agentId }) => agentId ?? ROOT)));
    const rules = listeners.map(
      ({ when, before, escalates, shares }): Rules => ({
        when: JSON.parse(when),
        isGate: before !== undefined,
        escalates,
        shares,
      }),
    );
    const {
      entries,
      findings,
      endedAgents: agentIds,
    } = await this.#apply(tx, tree, fresh, {
      rules,
      openedAt: clockOf(conversation, tx.now).openedAt,
      workspace: workspaceOf(conversation),
      watchResults: await readWatchResults(store, before),
      redactor: this.#backend.redactor(),
    });

    trees.write(tx, uid, before, tree);
    addEventIds(tx, uid, tree, freshIds);
    if (fresh.some(({ type }) => type === 'usage')) {
      addToJournal(tx, uid, { type: 'spent', spent: usageSince(before.totals, tree.totals) });
    }
    for (const { number } of tree.agents) {
      const added = entries.get(number);
      if (added) trees.addEntries(tx, uid, number, added);
    }

    // Monitors and directives are read last, since they change often and the work above may be slow.
    await Promise.all(listeners.map((listener, at) => addFindings(this.#backend, tx, listener, findings[at] ?? [])));
    const mended = before.totals.unpricedTokens ? this.#mendedByConfig(fresh) : [];
    for (const [at, { id }] of listeners.entries()) {
      const when = rules[at]?.when ?? [];
      if (hasCostRule(when)) await mendBlindSpot(this.#backend, tx, id, mended);

      const problem = fresh.map((event) => blindSpotIn(when, event)).find(Boolean);
      if (problem) await noteBlindSpot(this.#backend, tx, id, problem);
    }
    for (const directive of agentIds.size > 0 ? await readDirectives(tx, uid) : []) {
      await applyToDirective(store, tx, directive, { type: 'agents_ended', agentIds });
    }

    tx.set({ isNewWork: true });
    return conversation;
  }

  /** What a cost rule would have said of these events' models, before the user gave them prices. */
  #mendedByConfig(events: TreeEvent[]): Problem[] {
    const models = new Set(events.flatMap((event) => (event.type === 'usage' && event.model) || []));
    return [...models].filter((model) => configuredRates(this.#backend.config.prices, model)).map(costUnknown);
  }

  async #withoutRepeats(
    tx: Transaction,
    uid: string,
    events: TreeEvent[],
  ): Promise<{ fresh: TreeEvent[]; freshIds: string[] }> {
    const ids = events.map(({ id }) => (id ? this.#backend.keyring.fingerprint(id) : undefined));
    const seen = await seenEventIds(
      tx,
      uid,
      ids.filter((id) => id !== undefined),
    );

    const freshIds = new Set<string>();
    const fresh = events.filter((_event, at) => {
      const id = ids[at];
      return id === undefined || (!seen.has(id) && !freshIds.has(id) && freshIds.add(id));
    });
    return { fresh, freshIds: [...freshIds] };
  }

  async #apply(tx: Transaction, tree: Tree, events: TreeEvent[], ingestion: Omit<Ingestion, 'at'>): Promise<Applied> {
    const applied: Applied = { entries: new Map(), findings: ingestion.rules.map(() => []), endedAgents: new Set() };
    let sliceEndsAt = performance.now() + SLICE_MS;

    for (const event of events) {
      const at = event.at ? uptimeAt(Date.parse(event.at), tx.clock, tx.now) : tx.now.uptimeMs;
      const { agent, entry, findings } = ingest(tree, event, { ...ingestion, at });
      for (const [index, found] of findings.entries()) applied.findings[index]?.push(...found);

      const entries = applied.entries.get(agent.number) ?? [];
      if (entry)
        applied.entries
          .set(agent.number, entries)
          .get(agent.number)
          ?.push({ ...entry, ordinal: agent.entries });
      if (agent.state === 'ended') applied.endedAgents.add(agent.id);
      else applied.endedAgents.delete(agent.id);

      if (performance.now() > sliceEndsAt) sliceEndsAt = await nextTurn().then(() => performance.now() + SLICE_MS);
    }
    return applied;
  }
}

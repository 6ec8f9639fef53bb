import type { ConversationClient, Watch } from '../../client/index.ts';
import { type AwaitedWatch, type Letter, lostEnding } from './letter.ts';

const PAGE_SIZE = 1_000;

export async function listAllWatches(client: ConversationClient, signal?: AbortSignal): Promise<Watch[]> {
  const watches: Watch[] = [];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await client.listWatches({ limit: PAGE_SIZE, cursor, signal });
    watches.push(...page.items);
    cursor = page.nextCursor;
  }
  return watches;
}

interface Look {
  live: Watch[];
  ended: Watch[];
  /** A letter for each ending that will never come. */
  lost: Letter[];
}

/** The watches whose ending no agent has read yet. */
export class WatchList {
  readonly #awaited = new Map<string, AwaitedWatch>();
  /** An ending that was read may stand as unsettled, or even as unknown, until its receipt arrives. */
  readonly #read = new Set<string>();

  constructor(awaited: readonly AwaitedWatch[] = []) {
    for (const watch of awaited) this.expect(watch);
  }

  get awaited(): AwaitedWatch[] {
    return [...this.#awaited.values()].map((watch) => ({ ...watch }));
  }

  get isEmpty(): boolean {
    return this.#awaited.size === 0;
  }

  expect(watch: AwaitedWatch): void {
    if (!this.#read.has(watch.monitorId)) this.#awaited.set(watch.monitorId, watch);
  }

  markRead(monitorId: string): void {
    this.#awaited.delete(monitorId);
    this.#read.add(monitorId);
  }

  /** Compares with the service's record. */
  async look(client: ConversationClient, signal: AbortSignal): Promise<Look> {
    // One that starts while the list is on its way is not missing from it.
    const [expected, wereRead] = [[...this.#awaited.values()], [...this.#read]];
    const watches = new Map((await listAllWatches(client, signal)).map((watch) => [watch.monitorId, watch]));

    for (const id of wereRead) if (watches.get(id)?.terminalOutcome !== null) this.#read.delete(id);
    for (const { monitorId, agentId, description, terminalOutcome } of watches.values()) {
      // Another process of this conversation started it, at a depth that it took with it.
      const isNew = terminalOutcome === null && !this.#awaited.has(monitorId);
      if (isNew) this.expect({ monitorId, agentId, description, chainDepth: 1 });
    }

    const lost: Letter[] = [];
    for (const awaited of expected.filter(({ monitorId }) => this.#awaited.has(monitorId))) {
      const watch = watches.get(awaited.monitorId);
      const outcome = watch ? watch.terminalOutcome : 'unknown';
      if (outcome === 'unknown' || outcome === 'dropped') lost.push(lostEnding(awaited, watch));
      else if (outcome !== null) this.#awaited.delete(awaited.monitorId);
    }

    const all = [...watches.values()];
    return { live: all.filter(({ endedAt }) => !endedAt), ended: all.filter(({ endedAt }) => endedAt), lost };
  }
}

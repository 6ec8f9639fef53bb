import type { Redis } from 'ioredis';
import { UnreadableState } from '../errors/failure.ts';
import type { Pace } from '../time/pace.ts';
import { pause } from '../time/repeat.ts';
import type { StoreClock } from './clock.ts';
import { Committer } from './commit.ts';
import { StoreUnavailable } from './errors.ts';
import { type Command, Link, pairsOf } from './link.ts';
import { Queues } from './queues.ts';
import { RecordCache } from './record-cache.ts';
import { decode, keyOf, type RecordType } from './record-type.ts';
import { logUnreadable } from './retry.ts';
import { type StoreParts, Transaction } from './transaction.ts';

const MAX_TRIES = 100;
const MAX_PAUSE_MS = 50;
const MANY_AT_ONCE = 500;

export interface PageRequest {
  limit: number;
  cursor?: string;
  /** Only the records that have these values. With a filter, a page may be short and still not the last. */
  filter?: Record<string, string | undefined>;
}

export interface RecordPage<Value> {
  items: Value[];
  nextCursor: string | null;
}

/** Records in Redis: read them, or change them in a transaction. */
export class Store {
  readonly queues: Queues;
  readonly clock: StoreClock;
  /** Each write that is no heartbeat counts as activity. */
  readonly pace: Pace;
  readonly #parts: StoreParts;
  readonly #lastInLine = new Map<string, Promise<unknown>>();

  constructor(redis: Redis, { log, metrics }: Pick<StoreParts, 'log' | 'metrics'>, onFullDisk: () => void) {
    const link = new Link(redis, onFullDisk);
    this.#parts = { link, committer: new Committer(link), cache: new RecordCache(link), log, metrics };
    this.queues = new Queues(link, log);
    this.clock = this.#parts.committer.clock;
    this.pace = this.#parts.committer.pace;
  }

  /** Runs an operation and commits it. If what it read has changed meanwhile, it is run again. */
  async transact<Result>(operation: (tx: Transaction) => Promise<Result> | Result): Promise<Result> {
    for (let tries = 1; tries <= MAX_TRIES; tries++) {
      if (tries > 3) await pause(Math.random() * Math.min(2 ** tries, MAX_PAUSE_MS));

      const tx = new Transaction(this.#parts);
      let result: Result;
      try {
        result = await operation(tx);
      } catch (error) {
        // It may have thrown because of a record that is out of date.
        if (error instanceof StoreUnavailable || (await tx.isCurrent())) throw error;
        continue;
      }
      if (await tx.commit()) return result;
    }
    throw new StoreUnavailable('Other writes kept coming first.');
  }

  /** For slow operations: those of this process on one subject take turns, and so never spoil each other. */
  transactInTurn<Result>(subject: string, operation: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const run = (): Promise<Result> => this.transact(operation);
    const turn = (this.#lastInLine.get(subject) ?? Promise.resolve()).then(run, run).finally(() => {
      if (this.#lastInLine.get(subject) === turn) this.#lastInLine.delete(subject);
    });
    this.#lastInLine.set(subject, turn);
    return turn;
  }

  /** The record as it is now. Throws `UnreadableState` for one that is damaged or newer. */
  async read<Value>(type: RecordType<Value>, id: string): Promise<Value | undefined> {
    return (await this.#parts.cache.fetch(type, keyOf(type, id))).record;
  }

  /** The record as this process last saw it, with no round trip. It may be out of date. */
  lastSeen<Value>(type: RecordType<Value>, id: string): Value | undefined {
    return this.#parts.cache.get<Value>(keyOf(type, id))?.record;
  }

  /** Those that exist. One that cannot be read is logged and left out. */
  async readAll<Value>(type: RecordType<Value>, ids: string[]): Promise<Value[]> {
    const skip = (error: unknown): undefined => {
      if (!(error instanceof UnreadableState)) throw error;
      logUnreadable(this.#parts.log, error);
    };
    const records = await Promise.all(ids.map((id) => this.read(type, id).catch(skip)));
    return records.filter((record) => record !== undefined);
  }

  /** As `readAll`, for thousands: in few round trips, and past the cache, which they would flush. */
  async readMany<Value>(type: RecordType<Value>, ids: string[]): Promise<Value[]> {
    const records: Value[] = [];
    for (let first = 0; first < ids.length; first += MANY_AT_ONCE) {
      const keys = ids.slice(first, first + MANY_AT_ONCE).map((id) => keyOf(type, id));
      const texts = await this.call<(string | null)[]>('MGET', ...keys);

      for (const [index, text] of texts.entries()) {
        try {
          if (text !== null) records.push(decode(type.schema, keys[index] ?? '', text));
        } catch (error) {
          if (!(error instanceof UnreadableState)) throw error;
          logUnreadable(this.#parts.log, error);
        }
      }
    }
    return records;
  }

  /** One page of the records in a list, newest first. */
  async readPage<Value>(type: RecordType<Value>, list: string, page: PageRequest): Promise<RecordPage<Value>> {
    const fields = Object.entries(page.filter ?? {}).filter(([, value]) => value !== undefined);
    const pieces = fields.map(([name, value]) => `"${name}":${JSON.stringify(value)}`);
    const args = [list, keyOf(type, ''), page.cursor ?? '', page.limit, ...pieces];
    const [cursor, ...rows] = await this.#parts.link.runScript<string[]>('page', ...args);

    const items = pairsOf(rows).map(([id, text]) => decode(type.schema, keyOf(type, id), text));
    return { items, nextCursor: cursor || null };
  }

  /** One command, outside any transaction. */
  call<Reply>(...command: Command): Promise<Reply> {
    return this.#parts.link.call(...command);
  }

  /** Advances the clock, and shows that a worker of this role is alive. It throws while Redis refuses writes. */
  tick(role?: string): Promise<void> {
    return this.#parts.committer.tick(role);
  }
}

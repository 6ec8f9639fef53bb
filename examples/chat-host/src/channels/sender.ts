import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../failure.ts';
import { log } from '../log.ts';
import type { Database } from '../store/database.ts';
import type { Store } from '../store/store.ts';
import type { Thread } from '../store/threads.ts';
import type { Channel } from './channel.ts';
import { split } from './split.ts';

const LOST = 'A message to you may have been lost here. Ask me to repeat it.';
const AFTER_DOUBT_MS = 1_000;

interface Row {
  id: number;
  text: string;
  is_sending: number;
}

export interface OutboxSettings {
  store: Store;
  channel: Channel;
  isConnected(): boolean;
  /** The chat takes no more messages, as when its user has blocked the bot. */
  onGone(thread: Thread): void;
}

/** Sends each thread's messages in order, through outages and restarts. One in doubt is never sent again, but told of. */
export class Outbox {
  readonly #settings: OutboxSettings;
  readonly #db: Database;
  readonly #draining = new Map<string, Promise<void>>();

  constructor(settings: OutboxSettings) {
    this.#settings = settings;
    this.#db = settings.store.db;
  }

  add(thread: Thread, text: string): void {
    this.#db.atomically(() => {
      for (const part of split(text, this.#settings.channel)) {
        this.#db.run`INSERT INTO outbox (thread, text) VALUES (${thread.id}, ${part})`;
      }
    });
    this.#drain(thread);
  }

  hasBacklog(thread: Thread): boolean {
    return this.#next(thread) !== undefined;
  }

  resume(): void {
    for (const { id } of this.#db.all<{ id: string }>`SELECT DISTINCT thread AS id FROM outbox`) {
      const thread = this.#settings.store.threads.get(id);
      if (thread?.channel === this.#settings.channel.name) this.#drain(thread);
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.#draining.values());
  }

  #drain(thread: Thread): void {
    if (!this.#draining.has(thread.id)) this.#draining.set(thread.id, this.#sendAll(thread));
  }

  async #sendAll(thread: Thread): Promise<void> {
    try {
      // The transaction that added the message has yet to commit.
      await setImmediate();

      for (let row = this.#next(thread); row && this.#settings.isConnected(); row = this.#next(thread)) {
        if (row.is_sending) this.#giveUp(row);
        else await sleep(await this.#send(thread, row));
      }
    } catch (error) {
      log.error({ err: error, thread: thread.id }, 'The outbox could not be written');
    } finally {
      this.#draining.delete(thread.id);
    }
  }

  /** Gives the time to wait before the next. A row that it leaves as sending, as a crash does, is in doubt. */
  async #send(thread: Thread, { id, text }: Row): Promise<number> {
    const { channel, onGone } = this.#settings;
    this.#db.run`UPDATE outbox SET is_sending = 1 WHERE id = ${id}`;

    try {
      await channel.send(thread.address, text);
      this.#db.run`DELETE FROM outbox WHERE id = ${id}`;
      return 0;
    } catch (error) {
      log.warn({ channel: channel.name, thread: thread.id, cause: messageOf(error) }, 'A message was not taken');
      const refusal = channel.refusalIn(error);
      if (refusal === undefined) return AFTER_DOUBT_MS;

      if (refusal === 'gone') {
        this.#db.run`DELETE FROM outbox WHERE thread = ${thread.id}`;
        onGone(thread);
        return 0;
      }
      this.#db.run`UPDATE outbox SET is_sending = 0 WHERE id = ${id}`;
      return refusal.retryInMs;
    }
  }

  #giveUp({ id, text }: Row): void {
    if (text === LOST) this.#db.run`DELETE FROM outbox WHERE id = ${id}`;
    else this.#db.run`UPDATE outbox SET text = ${LOST}, is_sending = 0 WHERE id = ${id}`;
  }

  #next(thread: Thread): Row | undefined {
    return this.#db.get`SELECT * FROM outbox WHERE thread = ${thread.id} ORDER BY id LIMIT 1`;
  }
}

import { randomUUID } from 'node:crypto';
import type { ModelMessage } from 'ai';
import type { AwaitedWatch, Totals } from 'wakeful/host';
import type { ShownThread } from '../view.ts';
import type { Database } from './database.ts';

export const TITLE_LENGTH = 60;

export const WEB = 'web';

export interface Thread extends ShownThread {
  channel: string;
  /** Empty on the web. */
  address: string;
  awaited: AwaitedWatch[];
  /** Found set at a start, it means that a turn was cut short. */
  isInTurn: boolean;
}

interface Row {
  id: string;
  channel: string;
  address: string | null;
  title: string;
  is_archived: number;
  is_terminated: number;
  is_working: number;
  awaited: string;
  opening_line: string | null;
  held_at: string | null;
  first_unread: number | null;
  has_question: number;
  is_asking: number;
  is_watching: number;
  cost_usd: number;
  unpriced_tokens: number;
}

/** The threads, each with what its chat needs in order to resume. */
export class Threads {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  create(firstMessage: string, channel: string = WEB, address: string | null = null): Thread {
    const id = randomUUID();
    const title = [...firstMessage.trim().replace(/\s+/g, ' ')].slice(0, TITLE_LENGTH).join('');
    this.#db.run`INSERT INTO threads (id, channel, address, title) VALUES (${id}, ${channel}, ${address}, ${title})`;
    return this.get(id) as Thread;
  }

  get(id: string): Thread | undefined {
    return this.#db.all<Row>`SELECT * FROM thread_states WHERE id = ${id}`.map(threadOf)[0];
  }

  at(channel: string, address: string): Thread | undefined {
    return this.#db.all<Row>`
      SELECT * FROM thread_states WHERE channel = ${channel} AND address = ${address} AND NOT is_archived`.map(
      threadOf,
    )[0];
  }

  /** Newest first. */
  onWeb(): Thread[] {
    return this.#db.all<Row>`
      SELECT * FROM thread_states WHERE channel = ${WEB} ORDER BY place DESC`.map(threadOf);
  }

  /** Those that were in a turn, or waiting for one, for a person or on a watch, when the host last stopped. */
  unfinished(): Thread[] {
    return this.#db.all<Row>`
      SELECT * FROM thread_states WHERE is_working OR has_question OR has_approval OR held_at NOT NULL OR awaited != '[]'`.map(
      threadOf,
    );
  }

  history(id: string): ModelMessage[] {
    const rows = this.#db.all<{ message: string }>`SELECT message FROM history WHERE thread = ${id} ORDER BY id`;
    return rows.map(({ message }) => JSON.parse(message));
  }

  addHistory(id: string, message: ModelMessage): void {
    this.#db.run`INSERT INTO history (thread, message) VALUES (${id}, ${JSON.stringify(message)})`;
  }

  setAwaited(id: string, awaited: AwaitedWatch[]): void {
    this.#db.run`UPDATE threads SET awaited = ${JSON.stringify(awaited)} WHERE id = ${id}`;
  }

  setInTurn(id: string, isInTurn: boolean): void {
    this.#db.run`UPDATE threads SET is_working = ${Number(isInTurn)} WHERE id = ${id}`;
  }

  setTotals(id: string, { since, costUsd, unpricedTokens }: Totals): void {
    this.#db.run`REPLACE INTO costs VALUES (${id}, ${since}, ${costUsd}, ${unpricedTokens})`;
  }

  /** From this entry to the thread's last. */
  markUnread(id: string, first: number): void {
    this.#db.run`
      INSERT INTO unread SELECT ${id}, ${first}, max(id) FROM entries
      WHERE thread = ${id} AND entry ->> 'kind' != 'reasoning'
      ON CONFLICT DO UPDATE SET last = excluded.last`;
  }

  /** It stays unread if news has come after the last entry that the page had. */
  markRead(id: string, last: number): void {
    this.#db.run`DELETE FROM unread WHERE thread = ${id} AND last <= ${last}`;
  }

  /** `at` is when the hold began, or null for none. False if that is no news. */
  setHold(id: string, at: string | null): boolean {
    return this.#db.run`
      INSERT INTO guards (thread, held_at) VALUES (${id}, ${at})
      ON CONFLICT DO UPDATE SET held_at = ${at} WHERE held_at IS NOT ${at}`.hasChanged;
  }

  /** False if that is no news. */
  setOpeningLine(id: string, line: string): boolean {
    return this.#db.run`
      INSERT INTO guards (thread, opening_line) VALUES (${id}, ${line})
      ON CONFLICT DO UPDATE SET opening_line = ${line} WHERE opening_line IS NOT ${line}`.hasChanged;
  }

  /** False if it had been terminated already. */
  terminate(id: string): boolean {
    this.setHold(id, null);
    return this.#db.run`UPDATE threads SET is_terminated = 1 WHERE id = ${id} AND NOT is_terminated`.hasChanged;
  }

  archive(id: string): void {
    this.#db.run`DELETE FROM guards WHERE thread = ${id}`;
    this.#db.run`UPDATE threads SET is_archived = 1, is_working = 0, awaited = '[]' WHERE id = ${id}`;
  }

  restore(id: string): void {
    this.#db.run`UPDATE threads SET is_archived = 0 WHERE id = ${id}`;
  }

  delete(id: string): void {
    this.#db.run`DELETE FROM threads WHERE id = ${id}`;
  }
}

function threadOf({ id, channel, address, title, ...row }: Row): Thread {
  return {
    id,
    channel,
    address: address ?? '',
    title,
    isArchived: row.is_archived === 1,
    isTerminated: row.is_terminated === 1,
    isHeld: row.held_at !== null,
    isAsking: row.is_asking === 1,
    isInTurn: row.is_working === 1,
    isWorking: row.is_working === 1 || (row.has_question === 1 && !row.is_asking && row.held_at === null),
    isWatching: row.is_watching === 1,
    firstUnread: row.first_unread,
    guards: row.opening_line,
    costUsd: row.cost_usd,
    unpricedTokens: row.unpriced_tokens,
    awaited: JSON.parse(row.awaited),
  };
}

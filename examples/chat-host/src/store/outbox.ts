import type { Database } from './database.ts';

export interface Outgoing {
  id: number;
  text: string;
  /** How much of its start may or may not have arrived. */
  doubtful: number;
  /** The id of the approval that it asks for. */
  approval: string | null;
}

/** What Telegram or Slack has yet to take, in order for each thread. */
export class Outbox {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add(thread: string, text: string, approval?: string): void {
    const { id } = this.#db.run`INSERT INTO outbox (thread, text) VALUES (${thread}, ${text})`;
    if (approval) this.#db.run`INSERT INTO outbox_approvals VALUES (${id}, ${approval})`;
  }

  threads(): string[] {
    return this.#db.all<{ thread: string }>`SELECT DISTINCT thread FROM outbox`.map(({ thread }) => thread);
  }

  next(thread: string): Outgoing | undefined {
    return this.#db.get`
      SELECT id, text, doubtful, approval FROM outbox LEFT JOIN outbox_approvals USING (id)
      WHERE thread = ${thread} ORDER BY id LIMIT 1`;
  }

  setDoubtful({ id }: Outgoing, length: number): void {
    this.#db.run`UPDATE outbox SET doubtful = ${length} WHERE id = ${id}`;
  }

  /** Takes this much off its start. */
  shorten({ id, text }: Outgoing, length: number): void {
    if (length >= text.length) this.#db.run`DELETE FROM outbox WHERE id = ${id}`;
    else this.#db.run`UPDATE outbox SET text = ${text.slice(length)}, doubtful = 0 WHERE id = ${id}`;
  }

  clear(thread: string): void {
    this.#db.run`DELETE FROM outbox WHERE thread = ${thread}`;
  }
}

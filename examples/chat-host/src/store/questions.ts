import type { Database } from './database.ts';

/** The user's messages that wait for their turn, in order. One leaves as it joins the model's history. */
export class Questions {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add(thread: string, text: string): void {
    this.#db.run`INSERT INTO questions (thread, text) VALUES (${thread}, ${text})`;
  }

  first(thread: string): string | undefined {
    return this.#db.get<{ text: string }>`SELECT text FROM questions WHERE thread = ${thread} ORDER BY id LIMIT 1`
      ?.text;
  }

  removeFirst(thread: string): void {
    this.#db.run`DELETE FROM questions WHERE id = (SELECT min(id) FROM questions WHERE thread = ${thread})`;
  }

  clear(thread: string): void {
    this.#db.run`DELETE FROM questions WHERE thread = ${thread}`;
  }
}

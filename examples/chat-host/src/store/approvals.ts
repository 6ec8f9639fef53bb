import type { Database } from './database.ts';

/** Requests for approval. Each has an entry, which goes on showing its answer. */
export class Approvals {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add(thread: string, id: string, entry: number): void {
    this.#db.run`INSERT INTO approvals (id, thread, entry) VALUES (${id}, ${thread}, ${entry})`;
  }

  /** `isAllowed` is null for one that is still open. */
  of(thread: string): { id: string; isAllowed: 0 | 1 | null }[] {
    return this.#db.all`SELECT id, is_allowed AS isAllowed FROM approvals WHERE thread = ${thread} ORDER BY entry`;
  }

  /** Only the first answer counts. False for any other, and for a request that is not this thread's. */
  answer(thread: string, id: string, isAllowed: boolean): boolean {
    const { hasChanged } = this.#db.run`
      UPDATE approvals SET is_allowed = ${Number(isAllowed)} WHERE id = ${id} AND thread = ${thread} AND is_allowed IS NULL`;
    if (hasChanged) this.#show(id, isAllowed ? 'allowed' : 'refused');
    return hasChanged;
  }

  /** Once the model has the answers, or can no longer be given them. */
  clear(thread: string): void {
    for (const { id, isAllowed } of this.of(thread)) if (isAllowed === null) this.#show(id, 'withdrawn');
    this.#db.run`DELETE FROM approvals WHERE thread = ${thread}`;
  }

  #show(id: string, state: string): void {
    this.#db.run`
      UPDATE entries SET entry = json_set(entry, '$.state', ${state}) WHERE id = (SELECT entry FROM approvals WHERE id = ${id})`;
  }
}

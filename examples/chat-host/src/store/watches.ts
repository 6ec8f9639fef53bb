import type { ShownWatch } from '../view.ts';
import type { Database } from './database.ts';

/** The description and last known state of each thread's watches. Wakeful forgets one some time after its end. */
export class Watches {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  of(thread: string): ShownWatch[] {
    return this.#db.all`
      SELECT id AS monitorId, description, state, at AS startedAt FROM watches LEFT JOIN watch_starts USING (id)
      WHERE thread = ${thread} ORDER BY watches.rowid`;
  }

  /** News comes by wake and by list, in either order, so an ending is never written over. */
  note(thread: string, { monitorId, description, state, startedAt }: ShownWatch): void {
    this.#db.run`
      INSERT INTO watches VALUES (${monitorId}, ${thread}, ${description}, ${state})
      ON CONFLICT DO UPDATE SET state = excluded.state
      WHERE state IN ('starting', 'running', 'unknown') AND state != excluded.state`;
    if (startedAt) this.#db.run`INSERT OR IGNORE INTO watch_starts VALUES (${monitorId}, ${startedAt})`;
  }

  noteAll(thread: string, watches: ShownWatch[]): void {
    for (const watch of watches) this.note(thread, watch);

    const listed = JSON.stringify(watches.map(({ monitorId }) => monitorId));
    this.#db.run`
      UPDATE watches SET state = 'unknown'
      WHERE thread = ${thread} AND state IN ('starting', 'running') AND id NOT IN (SELECT value FROM json_each(${listed}))`;
  }

  cancelAll(thread: string): void {
    this.#db.run`
      UPDATE watches SET state = 'cancelled' WHERE thread = ${thread} AND state IN ('starting', 'running', 'unknown')`;
  }
}

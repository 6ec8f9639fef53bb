import type { Entry, ShownEntry } from '../view.ts';
import type { Database } from './database.ts';

const MAX_REASONING = 100;

interface Row {
  id: number;
  entry: string;
}

/** What each thread shows. */
export class Entries {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add(thread: string, entry: Entry, attachment: Uint8Array | null = null): ShownEntry {
    const { id } = this.#db.run`
      INSERT INTO entries (thread, entry, attachment) VALUES (${thread}, ${JSON.stringify(entry)}, ${attachment})`;
    return { ...entry, id };
  }

  /** Oldest first. Reasoning is not counted, and what follows an Activity block is folded into it. */
  latest(thread: string, count: number): { entries: ShownEntry[]; hasEarlier: boolean } {
    const newestFirst = this.#db.all<Row>`
      SELECT id, entry FROM entries WHERE thread = ${thread} AND entry ->> 'kind' != 'reasoning'
      ORDER BY id DESC LIMIT ${count + 1}`.map(entryOf);

    const groups = newestFirst.slice(0, count).map((entry, index): ShownEntry[] => {
      const next = newestFirst[index - 1]?.id ?? Number.MAX_SAFE_INTEGER;
      const reasoning = this.#db.all<Row>`
        SELECT id, entry FROM entries WHERE thread = ${thread} AND id > ${entry.id} AND id < ${next}
        ORDER BY id DESC LIMIT ${MAX_REASONING}`
        .map(entryOf)
        .reverse();

      if (entry.kind !== 'activity') return [entry, ...reasoning];
      return [{ ...entry, reasoning: reasoning.flatMap((one) => (one.kind === 'reasoning' ? one.text : [])) }];
    });
    return { entries: groups.reverse().flat(), hasEarlier: newestFirst.length > count };
  }

  last(thread: string): ShownEntry | undefined {
    return this.#db.all<Row>`SELECT id, entry FROM entries WHERE thread = ${thread} ORDER BY id DESC LIMIT 1`.map(
      entryOf,
    )[0];
  }

  attachment(id: number): Uint8Array<ArrayBuffer> | undefined {
    return this.#db.get<{ attachment: Uint8Array<ArrayBuffer> }>`
      SELECT attachment FROM entries WHERE id = ${id} AND attachment NOT NULL`?.attachment;
  }

  /** Makes a wake part of an Activity block. Reasoning breaks no run, or a model that reasons would never have one. */
  silence(thread: string, { id, monitorId, lines, droppedLines }: ShownEntry & { kind: 'wake' }): void {
    const [before] = this.#db.all<Row>`
      SELECT id, entry FROM entries WHERE thread = ${thread} AND id < ${id} AND entry ->> 'kind' != 'reasoning'
      ORDER BY id DESC LIMIT 1`.map(entryOf);

    const isRun = before?.kind === 'activity' && before.monitorId === monitorId;
    const block = isRun ? before : { id, lines: 0, droppedLines: 0 };
    const counts = { monitorId, lines: block.lines + lines, droppedLines: block.droppedLines + droppedLines };

    this.#db.run`UPDATE entries SET entry = ${JSON.stringify({ kind: 'activity', ...counts })} WHERE id = ${block.id}`;
    if (isRun) this.#db.run`DELETE FROM entries WHERE id = ${id}`;
  }
}

function entryOf({ id, entry }: Row): ShownEntry {
  return { ...JSON.parse(entry), id };
}

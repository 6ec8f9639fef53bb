import type { TreeEvent } from '../../client/index.ts';

const MAX_BATCH_EVENTS = 1_000;
const MAX_BATCH_BYTES = 900_000;

type Usage = Extract<TreeEvent, { type: 'usage' }>;

/** Events that wait to be sent. Past its bound the oldest go, but their tokens still count toward a budget. */
export class EventBacklog {
  readonly #maxBytes: number;
  /** A Set, since it gives up its oldest in constant time. */
  readonly #entries = new Set<{ event: TreeEvent; bytes: number }>();
  #bytes = 0;
  #carried: Usage | undefined;
  #dropped = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  add(event: TreeEvent): void {
    const bytes = Buffer.byteLength(JSON.stringify(event));
    this.#entries.add({ event, bytes });
    this.#bytes += bytes;

    for (const oldest of this.#entries) {
      if (this.#bytes <= this.#maxBytes) break;

      this.#entries.delete(oldest);
      this.#bytes -= oldest.bytes;
      if (oldest.event.type === 'usage') this.#carry(oldest.event);
      else this.#dropped++;
    }
  }

  /** As many as one request may hold, and how many were dropped ahead of them. */
  takeBatch(): { events: TreeEvent[]; dropped: number } {
    const batch = { events: this.#carried ? [this.#carried as TreeEvent] : [], dropped: this.#dropped };
    this.#carried = undefined;
    this.#dropped = 0;

    const floor = this.#bytes - MAX_BATCH_BYTES;
    for (const entry of this.#entries) {
      if (batch.events.length === MAX_BATCH_EVENTS || this.#bytes - entry.bytes < floor) break;

      this.#entries.delete(entry);
      this.#bytes -= entry.bytes;
      batch.events.push(entry.event);
    }
    return batch;
  }

  #carry({ id, inputTokens, outputTokens, costUsd }: Usage): void {
    this.#carried = {
      type: 'usage',
      id,
      inputTokens: inputTokens + (this.#carried?.inputTokens ?? 0),
      outputTokens: outputTokens + (this.#carried?.outputTokens ?? 0),
      costUsd: (costUsd ?? 0) + (this.#carried?.costUsd ?? 0),
    };
  }
}

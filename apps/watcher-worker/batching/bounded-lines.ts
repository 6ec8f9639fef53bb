export interface Bounds {
  maxBatchLines: number;
  maxBatchBytes: number;
}

/** A queue of lines that stays within its bounds by letting the oldest go. */
export class BoundedLines {
  readonly #bounds: Bounds;
  #lines: string[] = [];
  #first = 0;
  #bytes = 0;

  constructor(bounds: Bounds) {
    this.#bounds = bounds;
  }

  get length(): number {
    return this.#lines.length - this.#first;
  }

  /** Answers how many lines had to go. */
  push(line: string): number {
    this.#lines.push(line);
    this.#bytes += Buffer.byteLength(line);

    let dropped = 0;
    while (this.length > this.#bounds.maxBatchLines || this.#bytes > this.#bounds.maxBatchBytes) {
      this.removeOldest(1);
      dropped++;
    }
    return dropped;
  }

  removeOldest(count: number): void {
    for (let left = count; left > 0; left--) this.#bytes -= Buffer.byteLength(this.#lines[this.#first++] ?? '');

    // Shifting for every line would cost the length of the queue each time.
    if (this.#first > this.length) {
      this.#lines = this.#lines.slice(this.#first);
      this.#first = 0;
    }
  }

  takeAll(): string[] {
    const lines = this.#lines.slice(this.#first);
    this.#lines = [];
    this.#first = 0;
    this.#bytes = 0;
    return lines;
  }
}

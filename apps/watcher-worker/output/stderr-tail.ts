import type { Redactor } from '../../../libs/shared/redaction/redactor.ts';
import { lastBytes } from '../../../libs/shared/text/cut.ts';
import { LineSplitter, LOOKAHEAD_BYTES } from './split-lines.ts';

const TAIL_BYTES = 4_096;

// Far more is kept than is shown, so that redaction sees the label or key header of a secret that the tail begins in.
const KEPT_BYTES = 32 * 1_024;

/** Keeps the end of stderr raw, and redacts it once, when asked. A flood on stderr thus costs one copy a chunk. */
export class StderrTail {
  #kept: Buffer = Buffer.alloc(0);

  write(chunk: Buffer): void {
    this.#kept = chunk.length >= KEPT_BYTES ? chunk : Buffer.concat([this.#kept.subarray(-KEPT_BYTES), chunk]);
  }

  read(redactor: Redactor): string {
    const kept = this.#kept.subarray(-KEPT_BYTES);
    const lines: string[] = [];
    const splitter = new LineSplitter(KEPT_BYTES, (line) => lines.push(redactor.line(line)));
    splitter.write(kept);
    splitter.end();

    // Once the start is lost, the first line may begin with the second half of a secret, which nothing recognises.
    const [first = ''] = lines;
    const wasRedrawn = /^[^\r\n]*\r+[^\r\n]/.test(kept.toString('latin1'));
    if (kept.length === KEPT_BYTES && !wasRedrawn) lines[0] = first.slice(LOOKAHEAD_BYTES);

    return lastBytes(lines.join('\n'), TAIL_BYTES);
  }
}

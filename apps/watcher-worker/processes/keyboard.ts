import { Writable } from 'node:stream';

/** The system drops the rest of a longer line without a word. On macOS, MAX_CANON is 1,024 with the newline. */
export const MAX_TYPED_LINE_BYTES = process.platform === 'darwin' ? 1_023 : 4_095;

// On a terminal, Ctrl-D ends one read: the first may only hand over an unfinished line, and a script may read again.
const END_OF_FILE = '\x04'.repeat(32);

/** Types on a terminal, through its holder. Ending it gives end-of-file, and leaves the holder running. */
export class Keyboard extends Writable {
  #lineBytes = 0;

  constructor(holder: Writable) {
    super({
      write: (chunk, _, done) => void holder.write(chunk, done),
      final: (done) => void holder.write(END_OF_FILE, done),
    });
    holder.on('error', (error) => this.destroy(error));
  }

  /** Call before each write. False if the text would make a line too long, and so must not be written. */
  reserve(text: string): boolean {
    const lengths = text.split(/[\r\n]/).map((line, index) => Buffer.byteLength(line) + (index ? 0 : this.#lineBytes));
    if (lengths.some((bytes) => bytes > MAX_TYPED_LINE_BYTES)) return false;

    this.#lineBytes = lengths.at(-1) ?? 0;
    return true;
  }
}

import { execFile } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const PIPES_PER_REFILL = 32;

export interface Pipe {
  read: number;
  write: number;
}

export function closePipe({ read, write }: Pipe): void {
  closeSync(read);
  closeSync(write);
}

/**
 * Real pipes for a command's output. What Node calls a pipe is a socket, and Linux cannot open a socket by name, so
 * `echo failed > /dev/stderr` would itself fail. Node has no pipe(2): these are FIFOs, opened and at once unlinked.
 */
export class PipeStock {
  readonly #spare: Pipe[] = [];
  #refilling: Promise<void> | undefined;

  async takeTwo(): Promise<[Pipe, Pipe]> {
    while (this.#spare.length < 2) {
      this.#refilling ??= this.#refill().finally(() => {
        this.#refilling = undefined;
      });
      await this.#refilling;
    }
    return this.#spare.splice(-2) as [Pipe, Pipe];
  }

  close(): void {
    for (const pipe of this.#spare.splice(0)) closePipe(pipe);
  }

  async #refill(): Promise<void> {
    const folder = await mkdtemp(join(tmpdir(), 'wakeful-pipes-'));
    try {
      const paths = Array.from({ length: PIPES_PER_REFILL }, (_, index) => join(folder, String(index)));
      await promisify(execFile)('mkfifo', paths, { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
      for (const path of paths) this.#spare.push(open(path));
    } finally {
      await rm(folder, { recursive: true });
    }
  }
}

function open(path: string): Pipe {
  const read = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    return { read, write: openSync(path, constants.O_WRONLY) };
  } catch (error) {
    closeSync(read);
    throw error;
  }
}

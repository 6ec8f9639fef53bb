import type { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { within } from '../../../libs/shared/time/repeat.ts';

// Left alone, one flooding command would keep the event loop to itself. So a stream that has used a slice of time
// rests for half as long, and busy streams take turns. Its pipe fills meanwhile and the command waits: nothing is lost.

const SLICE_MS = 2;
const QUIET_MS = 10;
const MAX_CHUNK_MS = 20;
const DRAIN_MS = 250;
// More than a pipe and the stream's own buffer hold. Past this, someone is still writing.
const MAX_BACKLOG_BYTES = 256 * 1_024;

// Two lines of streams that wait for their turn. One that rested through a whole window of the rate limit would never be
// seen to flood.
const ordinary = { nextAt: 0, restShare: 0.5, maxRestMs: 50 };
const costly = { nextAt: 0, restShare: 1, maxRestMs: Number.POSITIVE_INFINITY };

export interface PacedReader {
  /** Reads what is left once the command is gone. A process that escaped may hold the pipe open for ever. */
  drain(): Promise<void>;
}

/** With `pieceBytes`, chunks are handed on in pieces, and the stream may rest between two. */
export function readPaced(
  stream: Readable,
  onChunk: (chunk: Buffer) => void,
  pieceBytes = Number.POSITIVE_INFINITY,
): PacedReader {
  let usedMs = 0;
  let lastReadAt = 0;
  let readBytes = 0;
  let draining = false;

  stream.on('data', (chunk: Buffer) => {
    const began = performance.now();
    if (began - lastReadAt > QUIET_MS) usedMs = 0;

    let read = 0;
    do {
      const piece = chunk.length > pieceBytes ? chunk.subarray(read, read + pieceBytes) : chunk;
      onChunk(piece);
      read += piece.length;
      lastReadAt = performance.now();
    } while (read < chunk.length && lastReadAt - began < MAX_CHUNK_MS);

    readBytes += read;
    usedMs += lastReadAt - began;
    if (read === chunk.length && (usedMs < SLICE_MS || draining)) return;

    // What is slow because of its patterns is no flood, and rests in full.
    const isCostly = Number.isFinite(pieceBytes) && usedMs >= MAX_CHUNK_MS;
    const line = isCostly ? costly : ordinary;
    line.nextAt = Math.min(
      Math.max(line.nextAt + usedMs, lastReadAt) + line.restShare * usedMs,
      lastReadAt + line.maxRestMs,
    );
    usedMs = 0;
    stream.pause();
    if (read < chunk.length) stream.unshift(Buffer.from(chunk.subarray(read)));
    setTimeout(() => stream.resume(), line.nextAt - lastReadAt);
  });

  // A pipe that fails has nothing more to give, like one that has ended.
  const closed = new Promise((resolve) => stream.on('error', resolve).on('close', resolve));

  return {
    async drain() {
      draining = true;

      const lastByte = readBytes + MAX_BACKLOG_BYTES;
      while (!(await within(DRAIN_MS, closed))) {
        // On a busy loop the timer may fire before the pipe has been polled at all.
        await nextTurn();
        if (!stream.isPaused() || readBytes > lastByte) break;
      }
      stream.destroy();
    },
  };
}

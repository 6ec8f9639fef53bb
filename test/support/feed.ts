import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';

/** A watch whose output the test writes, so that no test depends on how long a `sleep` takes. */
export async function startFeed(conversation, args) {
  const { place } = conversation.api;
  const path = join(place.work, randomUUID());
  execFileSync('mkfifo', [path]);

  let fifo = openSync(path, 'r+');
  const close = () => {
    if (fifo !== undefined) closeSync(fifo);
    fifo = undefined;
  };
  place.defer(close);

  const id = await conversation.start(`exec < ${path}; : > ${path}.open; exec cat`, args);
  await vi.waitUntil(() => existsSync(`${path}.open`), { timeout: 20_000, interval: 10 });

  let lines = 0;
  return {
    id,
    write(text) {
      writeSync(fifo, text);
      lines += text.split('\n').length - 1;
    },
    /** Writes, and waits until the watcher has counted the lines. */
    async say(text) {
      this.write(text);
      await conversation.untilWatch(id, { counters: { linesObserved: lines } });
    },
    /** The command exits with code 0. */
    close,
  };
}

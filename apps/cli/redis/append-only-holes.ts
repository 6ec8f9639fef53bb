// When the disk fills in the middle of a write, Redis 7 cuts that write off its append-only file. If it has rewritten the
// file since it started, it then goes on from the old offset. That leaves a hole of zero bytes, at which the next start fails.

import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unless } from '../../../libs/shared/platform/errors/system-error.ts';
import type { Logger } from '../../../libs/shared/platform/logging/logger.ts';
import { connect } from '../../../libs/shared/platform/redis/connect.ts';
import { pollUntil } from '../../../libs/shared/platform/time/repeat.ts';

const REWRITE_TIMEOUT_MS = 60_000;

/** What Redis prints when it can write again, and when it cannot load a file. */
export const WRITES_AGAIN = 'AOF write error looks solved';
export const BAD_FORMAT = 'Bad file format reading the append only file';

// Between two commands, or at the end, where a power cut may leave one too.
const HOLE = /(?<=^|\r\n)\0+(?=\*\d|$)/g;

/** Moves Redis on to a new file. In the one with the hole, a second full disk would make it cut off good commands. */
export async function leaveHoleBehind(socket: string, log: Logger, hasExited: () => boolean): Promise<void> {
  await pollUntil(REWRITE_TIMEOUT_MS, async () => {
    if (hasExited()) return true;

    const redis = await connect({ socket }, log).catch(() => undefined);
    // It refuses while a rewrite is under way.
    const answer = await redis?.bgrewriteaof().catch(() => undefined);
    redis?.disconnect();
    return answer !== undefined;
  });
}

/** For a Redis that ended before that rewrite did, and is not running. Answers whether there was a hole. */
export function removeHoles(folder: string): boolean {
  const data = join(folder, 'appendonlydir');
  const names = unless(['ENOENT'], () => readdirSync(data)) ?? [];
  let found = false;

  for (const name of names.filter((one) => one.endsWith('.incr.aof'))) {
    const text = readFileSync(join(data, name), 'latin1');
    const whole = text.replace(HOLE, '');
    if (whole.length === text.length) continue;

    const copy = join(folder, 'temp-rewriteaof-holes');
    writeFileSync(copy, whole, { encoding: 'latin1', mode: 0o600, flush: true });
    renameSync(copy, join(data, name));
    found = true;
  }
  return found;
}

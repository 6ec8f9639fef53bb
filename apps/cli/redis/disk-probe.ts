import { statfs } from 'node:fs/promises';
import { key } from '../../../libs/shared/platform/store/keys.ts';
import type { Sweeping } from '../../../libs/shared/platform/store/sweep.ts';

const PROBE = key('disk-probe');

/**
 * Redis learns that its disk is full only from a write that it has already answered, and an idle service makes none. So
 * when the disk has no space left, this gives it one that matters to nobody. From then on it refuses, with the cause.
 */
export function probeFullDisk({ store, log }: Sweeping, folder: string, signal: AbortSignal): Promise<void> {
  const check = async (): Promise<void> => {
    const { bavail, bfree, bsize } = await statfs(folder);
    if ((process.getuid?.() === 0 ? bfree : bavail) > 0) return;

    // More than the room that may be left in the last block of its file.
    await store.transact((tx) => tx.write('SET', PROBE, ' '.repeat(Math.min(bsize, 65_536)), 'PX', 1));
  };

  return store.pace.repeat(signal, () =>
    check().catch((error: unknown) => log.debug({ err: error }, 'Could not probe the disk')),
  );
}

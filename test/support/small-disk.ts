import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';

const SIZE_MIB = 8;

/**
 * Mounts a small tmpfs in a private mount namespace, in which the place runs its commands from then on.
 * The test reaches the disk through `outside`.
 */
export async function mountSmallDisk(place, options) {
  const disk = await mountDisk(place, options);
  const enter = ['nsenter', `--target=${disk.holder}`, '--user', '--mount', '--preserve-credentials'];
  const launch = place.launch.bind(place);
  place.launch = (command, env) => launch([...enter, `--wd=${place.work}`, ...command], env);
  return disk;
}

/** The same, for programs that are given a path from `outside`. */
export async function mountDisk(place, options = `size=${SIZE_MIB}m`) {
  const folder = join(place.folder, 'disk');
  mkdirSync(folder);

  const mount = `mount -t tmpfs -o ${options} tmpfs "$0" && echo mounted && exec cat`;
  const holder = place.launch(['unshare', '--map-root-user', '--mount', 'sh', '-c', mount, folder]);
  await vi.waitUntil(() => holder.stdout !== '' || holder.hasExited, { timeout: 20_000 });
  expect(holder.stdout, holder.stderr).toBe('mounted\n');

  const outside = (name) => `/proc/${holder.pid}/root${join(folder, name)}`;
  return {
    folder,
    holder: holder.pid,
    outside,
    fill() {
      const filler = Buffer.alloc(SIZE_MIB * 2 ** 20 + 1);
      expect(() => {
        for (;;) writeFileSync(outside('filler'), filler, { flag: 'a' });
      }).toThrow('ENOSPC');
    },
    free: () => rmSync(outside('filler')),
  };
}

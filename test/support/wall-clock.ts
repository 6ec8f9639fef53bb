import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { inject } from 'vitest';

/** A wall clock that the test can move, for a service with this `env` and its embedded Redis. It needs gcc. */
export class WallClock {
  #offsetFile;

  constructor(place) {
    const folder = join(place.folder, 'wall-clock');
    mkdirSync(folder);
    this.#offsetFile = join(folder, 'offset');
    writeFileSync(this.#offsetFile, new BigInt64Array(1));

    const preload = { LD_PRELOAD: join(folder, 'wall-clock.so'), WALL_CLOCK_OFFSET: this.#offsetFile };
    execFileSync('gcc', ['-shared', '-fPIC', '-o', preload.LD_PRELOAD, 'test/support/wall-clock.c']);
    writeRedisWrapper(folder, preload);
    this.preload = preload;
    this.env = { ...preload, PATH: folder + delimiter + place.env.PATH };
  }

  /** Puts it this far ahead of the real time. */
  setOffset(seconds) {
    // In place, since the processes have the file mapped.
    writeFileSync(this.#offsetFile, BigInt64Array.of(BigInt(seconds)), { flag: 'r+' });
  }
}

/** The service passes none of its environment to Redis, but prefers a redis-server on PATH. */
function writeRedisWrapper(folder, preload) {
  const { path, env } = inject('redis').program;
  const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
  const exports = Object.entries({ ...env, ...preload }).map(([name, value]) => `export ${name}=${quoted(value)}`);
  const script = ['#!/bin/sh', ...exports, `exec ${quoted(path)} "$@"`, ''].join('\n');
  writeFileSync(join(folder, 'redis-server'), script, { mode: 0o755 });
}

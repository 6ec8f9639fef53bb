import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { Place } from '../support/place.ts';
import { startRedisInFolder } from '../support/redis.ts';
import { mountDisk } from '../support/small-disk.ts';

const LONG = 'x'.repeat(10_000);

/** The embedded Redis, which has rewritten its file, and is started again when it is killed. */
async function rewrittenRedis(place, folder) {
  const { path } = await startRedisInFolder({ folder, defer: (undo) => place.defer(undo) });
  const redis = new Redis({ path, protocol: 2, maxRetriesPerRequest: null }).on('error', () => undefined);
  place.defer(() => redis.disconnect());

  const until = (state) => expect.poll(() => redis.info('persistence')).toMatch(state);
  const untilIdle = () => until(/aof_rewrite_in_progress:0\s+aof_rewrite_scheduled:0/);
  await redis.bgrewriteaof();
  await untilIdle();

  const pid = () => JSON.parse(readFileSync(join(folder, 'redis/process.json'), 'utf8')).pid;
  async function crash() {
    const old = pid();
    process.kill(old, 'SIGKILL');
    await expect.poll(pid).not.toBe(old);
    await expect.poll(() => redis.status).toBe('ready');
  }
  return { redis, until, untilIdle, crash };
}

test('a Redis whose disk was full twice in the middle of a write starts again with every write', async () => {
  const place = Place.forThisTest();
  const disk = await mountDisk(place);
  const { redis, until, untilIdle, crash } = await rewrittenRedis(place, disk.outside(''));

  for (const round of ['first', 'second']) {
    await redis.rpush('list', `before the ${round}`);
    disk.fill();
    await redis.rpush('list', LONG);
    await until(/aof_last_write_status:err/);
    disk.free();
    await until(/aof_last_write_status:ok/);
    await until(round === 'first' ? /aof_rewrites:2/ : /aof_rewrites:3/);
    await untilIdle();
  }
  await crash();

  expect(await redis.lrange('list', 0, -1)).toEqual(['before the first', LONG, 'before the second', LONG]);
});

test.each([
  ['between two commands', (text) => text.replace(/(?<=one\r\n)/, '\0'.repeat(234))],
  ['at its end', (text) => text + '\0'.repeat(4_096)],
])('a Redis whose file has a hole %s starts with every write', async (_where, damage) => {
  const place = Place.forThisTest();
  const { redis, crash } = await rewrittenRedis(place, place.folder);
  for (const value of ['one', 'two\0\0']) await redis.rpush('list', value);

  const data = join(place.folder, 'redis/appendonlydir');
  const file = join(
    data,
    readdirSync(data).findLast((name) => name.endsWith('.incr.aof')),
  );
  // Redis answers before it writes, if the last write is still being synced.
  await expect.poll(() => readFileSync(file, 'latin1')).toContain('two');
  writeFileSync(file, damage(readFileSync(file, 'latin1')), 'latin1');
  await crash();

  expect(await redis.lrange('list', 0, -1)).toEqual(['one', 'two\0\0']);
  expect(readFileSync(file, 'latin1')).not.toContain('\0\0\0');
});

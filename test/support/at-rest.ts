import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const READERS = {
  string: (redis, key) => redis.get(key),
  hash: (redis, key) => redis.hgetall(key),
  list: (redis, key) => redis.lrange(key, 0, -1),
  set: async (redis, key) => (await redis.smembers(key)).sort(),
  zset: (redis, key) => redis.zrange(key, 0, -1, 'WITHSCORES'),
  stream: (redis, key) => redis.xrange(key, '-', '+'),
  none: () => null,
};

/** Every key in Redis, with its value. */
export async function dumpRedis(redis) {
  const keys = (await redis.keys('*')).sort();
  const values = await Promise.all(keys.map(async (key) => READERS[await redis.type(key)](redis, key)));
  return Object.fromEntries(keys.map((key, index) => [key, values[index]]));
}

/** Every file under a folder, with its content. */
export function dumpFolder(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, 'latin1')]));
}

/** Takes a backup, and gives the function that puts Redis back to it. */
export async function dumpKeys(redis) {
  const keys = await redis.keys('*');
  const dumps = await Promise.all(keys.map((key) => redis.dumpBuffer(key)));

  return async () => {
    await redis.flushall();
    await Promise.all(keys.map((key, index) => dumps[index] && redis.restore(key, 0, dumps[index])));
  };
}

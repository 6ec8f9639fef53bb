import { resolve } from 'node:path';
import { findRedisServer } from '../../apps/cli/redis/find-server.ts';

/** Fetches Redis the way the product does, into a cache of the checkout's own. */
export async function fetchRedis() {
  const cache = resolve('node_modules/.cache');
  process.env.XDG_CACHE_HOME = cache;
  return { cache, program: await findRedisServer({ onProgress: console.error }) };
}

/** Once for the whole run. */
export default async function provideRedis(project) {
  project.provide('redis', await fetchRedis());
}

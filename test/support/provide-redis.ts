import { resolve } from 'node:path';
import { findRedisServer } from '../../apps/cli/redis/find-server.ts';

/** Fetches Redis once for the whole run, the way the product does, into a cache of the checkout's own. */
export default async function provideRedis(project) {
  const cache = resolve('node_modules/.cache');
  process.env.XDG_CACHE_HOME = cache;
  project.provide('redis', { cache, program: await findRedisServer({ onProgress: console.error }) });
}

import { OutsideRedis } from '../support/fleet.ts';
import { startRedisInFolder } from '../support/redis.ts';
import { Service } from '../support/service.ts';

/** A service on the place's own `redis` folder, whose keys all come from the samples' public secret. */
export async function startOnSample(place) {
  const redis = await OutsideRedis.start(place, startRedisInFolder);
  const env = { REDIS_URL: redis.url, WAKEFUL_SECRET: 'this-secret-is-public-and-for-the-samples-alone' };
  const service = await new Service().start(place, {}, env);
  return Object.assign(service, { connectToRedis: () => redis.client });
}

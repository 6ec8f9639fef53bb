import { join } from 'node:path';
import { pino } from 'pino';
import { inject } from 'vitest';
import { startEmbeddedRedis } from '../../apps/cli/redis/embedded-redis.ts';

const PORT = 6_379;

/** A Redis of this place's own in a container, or undefined where the run has none. Gives where it listens. */
export async function startContainerRedis(place) {
  const image = inject('redisImage');
  if (!image) return undefined;

  const { GenericContainer, Wait } = await import('testcontainers');
  const container = await new GenericContainer(image)
    .withCommand(['redis-server', '--appendonly', 'yes', '--protected-mode', 'no'])
    .withExposedPorts(PORT)
    .withWaitStrategy(Wait.forLogMessage('Ready to accept connections'))
    .start();
  place.defer(() => container.stop());
  return { host: container.getHost(), port: container.getMappedPort(PORT) };
}

/** The same, or else the product's embedded server. */
export async function startRedis(place) {
  return (await startContainerRedis(place)) ?? startRedisInFolder(place);
}

/** The product's embedded server, on the place's folder `redis`. */
export async function startRedisInFolder(place) {
  const server = await startEmbeddedRedis(
    inject('redis').program,
    join(place.folder, 'redis'),
    pino({ level: 'silent' }),
  );
  place.defer(() => server.stop());
  return { path: server.address.socket };
}

import type { Logger } from '../logging/logger.ts';
import { StoreUnavailable } from '../store/errors.ts';
import { connect, type RedisAddress } from './connect.ts';

const PING_EVERY_MS = 5_000;

export interface Subscription {
  close(): void;
}

export interface Subscriber {
  onMessage(message: string, channel: string): void;
  /** Messages were missed while the connection was down: look at the records instead. */
  onGap(): void;
}

export async function subscribe(
  source: { address: RedisAddress; channels: string[]; log: Logger },
  subscriber: Subscriber,
): Promise<Subscription> {
  const { address, channels, log } = source;
  const note = (error: unknown): void => log.debug({ err: error, channels }, 'Subscription error');

  const redis = await connect(address, log);
  redis.on('message', (channel, message) => subscriber.onMessage(message, channel));
  await redis.subscribe(...channels).catch((error: unknown) => {
    redis.disconnect();
    throw new StoreUnavailable(error);
  });

  let subscribed = true;
  const resubscribe = async (): Promise<void> => {
    await redis.subscribe(...channels);
    subscribed = true;
    subscriber.onGap();
  };
  redis.on('ready', () => {
    subscribed = false;
    resubscribe().catch(note);
  });

  // A subscriber sends nothing, so without this it would never notice a connection that died silently.
  const ping = setInterval(() => (subscribed ? redis.ping() : resubscribe()).catch(note), PING_EVERY_MS);

  return {
    close() {
      clearInterval(ping);
      redis.disconnect();
    },
  };
}

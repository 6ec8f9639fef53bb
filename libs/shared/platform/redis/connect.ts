import { isIP } from 'node:net';
import { Redis, type RedisOptions } from 'ioredis';
import { Failure } from '../errors/failure.ts';
import { errorMessage } from '../errors/system-error.ts';
import type { Logger } from '../logging/logger.ts';
import { ACL_RULES } from './rights.ts';

export type RedisAddress = { url: string } | { socket: string };

const REPLY_TIMEOUT_MS = 2_500;
const LOADING_RETRY_MS = 250;

/** `REDIS_URL`, if it is set. */
export function outsideRedis(env: NodeJS.ProcessEnv = process.env): { url: string } | undefined {
  const url = env.REDIS_URL;
  if (!url) return undefined;
  if (!/^rediss?:$/.test(URL.parse(url)?.protocol ?? '')) {
    throw new Failure('REDIS_URL must look like redis://host:6379 or rediss://user:password@host:6379/0.');
  }
  return { url };
}

/** The address without its password. */
export function describeAddress(address: RedisAddress): string {
  return 'url' in address ? new URL(address.url).host : address.socket;
}

export function reconnectDelayMs(attempt: number): number {
  return Math.min(attempt * 50, 500);
}

export function createConnection(address: RedisAddress, options: RedisOptions): Redis {
  const common: RedisOptions = {
    protocol: 2,
    // CLIENT SETINFO would need a right that nothing else does.
    disableClientInfo: true,
    retryStrategy: reconnectDelayMs,
    maxLoadingRetryTime: LOADING_RETRY_MS,
    disconnectTimeout: 100,
    ...options,
  };
  if ('socket' in address) return new Redis({ ...common, path: address.socket });

  // Node sends no server name unless it is told to, and hosted Redis servers find their tenant by it.
  const { protocol, hostname } = new URL(address.url);
  const isNamed = protocol === 'rediss:' && !isIP(hostname.replace(/^\[|\]$/g, ''));
  return new Redis(address.url, isNamed ? { ...common, tls: { servername: hostname } } : common);
}

/**
 * A connection on which a command is sent once or not at all, and fails promptly while Redis is away.
 * It reconnects by itself. Left to its defaults, ioredis would queue a command and send it again later.
 */
export async function connect(address: RedisAddress, log: Logger): Promise<Redis> {
  const redis = createConnection(address, {
    lazyConnect: true,
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    autoResubscribe: false,
    maxRetriesPerRequest: 0,
    connectTimeout: 2 * REPLY_TIMEOUT_MS,
    commandTimeout: REPLY_TIMEOUT_MS,
    socketTimeout: REPLY_TIMEOUT_MS,
  });

  let cause: unknown;
  redis.on('error', (error) => {
    cause ??= error;
    log.debug({ err: error }, 'Redis connection error');
  });

  try {
    await redis.connect();
    // A database number that does not exist is reported this way, and the connection goes on in database 0.
    if (cause) throw cause;
    return redis;
  } catch (error) {
    redis.disconnect();
    const reason = errorMessage(cause ?? error);
    throw new Failure(`Cannot use Redis at ${describeAddress(address)} (${reason}). ${remedyFor(reason)}`);
  }
}

function remedyFor(reason: string): string {
  // With a database number, a wrong password is reported as a missing one.
  if (/^(NOAUTH|WRONGPASS)/.test(reason)) return 'The user or the password in REDIS_URL is wrong or missing.';
  if (reason.startsWith('NOPERM')) return `The user in REDIS_URL has too few rights. Give it: ${ACL_RULES}`;
  if (reason.includes('certificate'))
    return 'For an authority of your own, name its certificate in NODE_EXTRA_CA_CERTS.';
  return 'Check that it runs and that REDIS_URL is right.';
}

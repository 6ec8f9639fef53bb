import type { Redis } from 'ioredis';
import { Failure } from '../errors/failure.ts';
import type { Logger } from '../logging/logger.ts';
import { throwIfOutage } from '../store/errors.ts';
import { connect, describeAddress, type RedisAddress } from './connect.ts';
import { ACL_RULES, missingRights } from './rights.ts';

// BullMQ's scripts call LPOS, which came with it.
export const OLDEST_REDIS = '6.0.6';

/** Refuses a Redis that is too old, or a user with too few rights. Either would else fail in the middle of a watch. */
export async function checkServer(address: RedisAddress, log: Logger): Promise<void> {
  const redis = await connect(address, log);
  try {
    const version = /^redis_version:([\d.]+)/m.exec(await serverInfo(redis))?.[1];
    if (version && version.localeCompare(OLDEST_REDIS, 'en', { numeric: true }) < 0) throw tooOld(address, version);

    const missing = 'url' in address ? await missingRights(redis) : [];
    if (missing.length > 0) {
      throw new Failure(
        `The user in REDIS_URL may not use ${missing.join(', nor ')}, at ${describeAddress(address)}. ` +
          `Give it these rules with ACL SETUSER: ${ACL_RULES}`,
      );
    }
  } finally {
    redis.disconnect();
  }
}

/** Empty for a user who is denied INFO, which the check of rights reports. */
function serverInfo(redis: Redis): Promise<string> {
  return redis.info('server').catch((error: unknown) => {
    throwIfOutage(error);
    return '';
  });
}

function tooOld(address: RedisAddress, version: string): Failure {
  const [which, remedy] =
    'url' in address
      ? [`The Redis at ${describeAddress(address)}`, 'Upgrade it, or name another in REDIS_URL.']
      : ['The redis-server that was found', 'Put a newer one first on PATH, or set REDIS_URL.'];
  return new Failure(`${which} is version ${version}, and Wakeful needs ${OLDEST_REDIS} or later. ${remedy}`);
}

import { randomBytes } from 'node:crypto';
import type { Redis } from 'ioredis';
import type { Config } from '../config/config-schema.ts';
import { derive } from '../config/derive.ts';
import { Keyring } from '../platform/crypto/keyring.ts';
import { Seal } from '../platform/crypto/seal.ts';
import type { Logger } from '../platform/logging/logger.ts';
import { Metrics } from '../platform/metrics/metrics.ts';
import { checkServer } from '../platform/redis/check-server.ts';
import { connect, describeAddress, type RedisAddress } from '../platform/redis/connect.ts';
import { durabilityWarnings } from '../platform/redis/durability.ts';
import { logFullDisk } from '../platform/store/log-full-disk.ts';
import { Store } from '../platform/store/store.ts';
import { Redactor } from '../redaction/redactor.ts';
import { secretsToHide } from '../redaction/secrets-to-hide.ts';
import { Trees } from '../tree/stored-trees.ts';
import { adoptStore } from './adopt-store.ts';

/** What every role stands on. The roles of one process share it. */
export interface Backend {
  /** An edit of the file replaces its blocks. Read one when it is needed, or use `derive`. */
  config: Config;
  log: Logger;
  address: RedisAddress;
  redis: Redis;
  store: Store;
  trees: Trees;
  metrics: Metrics;
  keyring: Keyring;
  /** For commands and their output. */
  textSeal: Seal;
  /** For the output of durable watches. Outside a fleet its key is in memory alone, here and in the keeper. */
  keeperKey: Buffer;
  keeperSeal: Seal;
  /** For what must outlive a restart: a conversation's settings, its tree, its monitors and their directives. */
  durableSeal: Seal;
  /** The service's own secrets, which no command may inherit or print. */
  ownSecrets: string[];
  /** Hides those, and the secrets that the config names at present. */
  redactor(): Redactor;
  close(): void;
}

export interface BackendOptions {
  config: Config;
  log: Logger;
  address: RedisAddress;
  secret: string;
  /** Whether other processes must be able to open what this one seals. */
  fleet: boolean;
  /** What a keeper has held since before this process began. */
  keptKey?: Buffer;
}

export async function openBackend(options: BackendOptions): Promise<Backend> {
  const { config, log, address, secret, fleet, keptKey } = options;
  const keyring = new Keyring(secret);
  await checkServer(address, log);
  const redis = await connect(address, log);
  const metrics = new Metrics();
  const closing = new AbortController();
  const store = new Store(redis, { log, metrics }, logFullDisk(redis, log, closing.signal));
  const durableSeal = new Seal(keyring.sealingKey('durable'));
  const trees = new Trees(store, durableSeal);

  try {
    const secretCheck = keyring.fingerprint('store');
    await adoptStore({ store, trees, durableSeal, log, secretCheck, where: describeAddress(address) });
    for (const warning of await durabilityWarnings(store)) log.warn(warning);
  } catch (error) {
    closing.abort();
    redis.disconnect();
    throw error;
  }

  const keeperKey = fleet ? keyring.sealingKey('text') : (keptKey ?? randomBytes(32));
  const ownSecrets = [secret, keyring.token({ role: 'host' }), keyring.token({ role: 'operator' })];
  const stopLogging = logOutages(redis, log);
  return {
    config,
    log,
    address,
    redis,
    store,
    trees,
    metrics,
    keyring,
    textSeal: fleet ? new Seal(keyring.sealingKey('text')) : Seal.inMemory(),
    keeperKey,
    keeperSeal: new Seal(keeperKey),
    durableSeal,
    ownSecrets,
    redactor: derive(config, ['providers', 'notify'], () => new Redactor(secretsToHide({ config, ownSecrets }))),
    close() {
      closing.abort();
      stopLogging();
      redis.disconnect();
    },
  };
}

function logOutages(redis: Redis, log: Logger): () => void {
  const onClose = (): void => {
    log.warn('Lost the connection to Redis; reconnecting');
    redis.once('ready', () => {
      log.info('Redis is back');
      redis.once('close', onClose);
    });
  };

  redis.once('close', onClose);
  return () => redis.off('close', onClose);
}

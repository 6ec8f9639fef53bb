import { join } from 'node:path';
import { type Backend, openBackend } from '../../../libs/shared/backend/backend.ts';
import type { ConfigFile } from '../../../libs/shared/config/config-file.ts';
import { readFleet } from '../../../libs/shared/operations/fleet.ts';
import type { Home } from '../../../libs/shared/platform/home/home.ts';
import { loadSecret, sharedSecret } from '../../../libs/shared/platform/home/secret.ts';
import type { Logger } from '../../../libs/shared/platform/logging/logger.ts';
import { outsideRedis, type RedisAddress } from '../../../libs/shared/platform/redis/connect.ts';
import { RESTING_MS } from '../../../libs/shared/platform/time/pace.ts';
import { pollUntil } from '../../../libs/shared/platform/time/repeat.ts';
import { KeeperLink } from '../../watcher-worker/keeper/keeper-link.ts';
import { ProcessManager } from '../../watcher-worker/processes/process-manager.ts';
import { Compactor } from '../redis/compactor.ts';
import { probeFullDisk } from '../redis/disk-probe.ts';
import { startEmbeddedRedis } from '../redis/embedded-redis.ts';
import { findRedisServer } from '../redis/find-server.ts';
import { followDurableWork } from './durable-work.ts';
import { followConfig } from './follow-config.ts';
import type { Lifetime } from './lifetime.ts';
import { machineOf } from './settings.ts';

// The key that decrypts wakes is lost when this process exits, so wait briefly for hosts to take the last ones.
const DRAIN_MS = 1_500;

export interface RoleOptions {
  home: Home;
  configFile: ConfigFile;
  log: Logger;
  lifetime: Lifetime;
  onProgress(line: string): void;
}

export interface Roles {
  /** The API's address. */
  url: string;
  /** Whether a service that has no client must still stay. */
  hasWork(): Promise<boolean>;
}

/** Starts every role in this process. */
export async function startAllRoles(options: RoleOptions): Promise<Roles> {
  const { home, configFile, log, lifetime } = options;
  const { config } = configFile;
  const machine = machineOf(config);
  const secret = loadSecret(home);
  const outside = outsideRedis();

  // The roles load while the guard and Redis start. A failure to load is thrown where they are awaited.
  const roles = import('./roles.ts');
  roles.catch(() => undefined);

  const processes = await ProcessManager.open(home, join(home.ledgers, machine), log);
  lifetime.defer(() => processes.close());
  const keeper = await KeeperLink.open(home, machine, log);
  lifetime.defer(() => keeper.close());

  const address = outside ?? (await startOwnRedis(options));
  const fleet = outside !== undefined && sharedSecret() !== undefined;
  const backend = await openBackend({ config, log, address, secret, fleet, keptKey: keeper.keptKey });
  lifetime.defer(() => backend.close());
  backend.store.pace.mayRest = () => !outside && config.machine.leaseMs >= 4 * RESTING_MS;
  const { signal } = lifetime;
  followConfig(backend, { file: configFile, reporter: `machine ${machine}`, restart: 'run "wakeful restart"', signal });

  // The files of an outside Redis are its operator's to keep.
  const compactor = outside ? undefined : new Compactor(backend.redis, home.redis, log);
  await compactor?.start();
  lifetime.defer(async () => compactor?.stop());
  if (!outside) void probeFullDisk(backend, home.redis, lifetime.signal);

  const { startApi, startTreeMonitorWorker, startWakeWorker, startWatcher } = await roles;
  const api = await startApi(backend, () => compactor?.request());
  lifetime.defer(() => api.stop());

  const wakeWorker = startWakeWorker(backend);
  lifetime.defer(() => wakeWorker.stop());

  const watcher = await startWatcher(backend, { machine, processes, keeper, home, onFatal: lifetime.stop });
  lifetime.defer(async () => {
    await watcher.stop();
    await pollUntil(DRAIN_MS, () => hasNothingToDeliver(backend, machine));
  });

  const treeMonitorWorker = await startTreeMonitorWorker(backend);
  lifetime.defer(() => treeMonitorWorker.stop());

  return { url: api.url, hasWork: followDurableWork(backend.store, home, machine) };
}

async function startOwnRedis({ home, log, lifetime, onProgress }: RoleOptions): Promise<RedisAddress> {
  const program = await findRedisServer({ signal: lifetime.signal, onProgress });
  const redis = await startEmbeddedRedis(program, home.redis, log);
  lifetime.defer(() => redis.stop());
  return redis.address;
}

async function hasNothingToDeliver({ store }: Backend, name: string): Promise<boolean> {
  // Without Redis nothing can be delivered, so there is nothing to wait for.
  const fleet = await readFleet(store).catch(() => undefined);
  return (fleet?.machines ?? []).every((entry) => entry.machine.name !== name || entry.unsettledWatches === 0);
}

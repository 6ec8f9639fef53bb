import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { explainFullDisk, isShortage } from '../../../libs/shared/platform/errors/shortage.ts';
import type { Home } from '../../../libs/shared/platform/home/home.ts';
import { holdersOf } from '../../../libs/shared/platform/home/lock.ts';
import {
  registeredProcesses,
  registerProcess,
  type Unregister,
} from '../../../libs/shared/platform/home/process-registry.ts';
import { isRunning } from '../../../libs/shared/platform/processes/identity.ts';
import { pollUntil } from '../../../libs/shared/platform/time/repeat.ts';
import { detach, HomeInUse } from './detach.ts';
import { changesIn } from './folder-changes.ts';
import { refuseIfInOtherNamespace } from './other-namespace.ts';
import {
  findService,
  type LocalService,
  publishService,
  type ServiceDetails,
  withdrawService,
} from './service-file.ts';

// `wakeful watch` and the adapters are the service's clients, and start a transient service if none runs. It is a
// process of its own, so that it outlives the client that started it. It stops once every client has exited,
// and no durable watch needs it.
//
// A client registers first, and then reads service.json. The service removes service.json first, and then checks for
// clients. So at least one of them sees the other, and no client is left with a service that is stopping.

const START_TIMEOUT_MS = 300_000;
const STOP_TIMEOUT_MS = 20_000;

export interface ServiceUse {
  service: LocalService;
  /** If this was the last client of a transient service, it resolves once the service has stopped, or is staying. */
  leave(): Promise<void>;
}

export async function useService(home: Home): Promise<ServiceUse> {
  await refuseIfInOtherNamespace(home);
  const unregister = registerClient(home);

  let service: LocalService | undefined;
  await pollUntil(START_TIMEOUT_MS, async () => {
    service = findService(home) ?? (await startTransient(home));
    return service !== undefined;
  }).catch((error: unknown) => {
    unregister();
    throw error;
  });
  if (!service) throw new Failure(`The service on ${home.folder} is stuck starting or stopping. Run: wakeful down`);

  const used = service;
  return {
    service: used,
    async leave() {
      unregister();
      const isSettled = (): boolean => !isRunning(used) || hasClients(home) || findService(home)?.staying === true;
      if (used.transient) await pollUntil(STOP_TIMEOUT_MS, isSettled);
    },
  };
}

/** Registers the service as its own client, so that it never counts as unused. */
export function makeLasting(home: Home, service: LocalService): void {
  registerProcess(home.clients, service.pid);
}

export function wasMadeLasting(home: Home, service: LocalService): boolean {
  return registeredProcesses(home.clients).some(({ pid }) => pid === service.pid);
}

/** For a transient service. Resolves once it has no client and no work, and its service.json is removed. */
export async function untilUnused(
  home: Home,
  service: ServiceDetails,
  hasWork: () => Promise<boolean>,
  signal: AbortSignal,
): Promise<void> {
  let published: 'in use' | 'staying' | 'withdrawn' = 'in use';

  // A client that leaves is noticed at once. One that is killed leaves its entry behind, and so needs the timer.
  for await (const _ of changesIn(home.clients, signal)) {
    try {
      // Clients first: one that has left may have started a durable watch just before.
      const isUsed = hasClients(home);
      const staying = !isUsed && (await hasWork());
      if (!isUsed && !staying) {
        withdrawService(home);
        published = 'withdrawn';
        if (!hasClients(home)) return;
      }

      const state = staying ? 'staying' : 'in use';
      if (published !== state && !signal.aborted) publishService(home, { ...service, staying });
      published = state;
    } catch (error) {
      // Running out of files or disk does not mean that the clients have gone. The next check tries again.
      if (!isShortage(error)) throw error;
    }
  }
}

function registerClient(home: Home): Unregister {
  try {
    return registerProcess(home.clients);
  } catch (error) {
    throw explainFullDisk(error);
  }
}

function hasClients(home: Home): boolean {
  return registeredProcesses(home.clients).length > 0;
}

/** Undefined while another service is starting, stopping or being replaced on this home. */
async function startTransient(home: Home): Promise<LocalService | undefined> {
  await refuseIfInOtherNamespace(home);
  // In this order, since a restart takes its lock before it stops the service.
  for (const lock of [home.serviceLock, home.restartLock]) if ((await holdersOf(lock)).length > 0) return undefined;

  await detach(home, ['--transient', '--port', '0']).catch((error: unknown) => {
    if (!(error instanceof HomeInUse)) throw error;
  });
  return findService(home);
}

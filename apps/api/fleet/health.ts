import type { Machine, Status } from '../../../libs/shared/contract/machines.ts';
import type { Fleet } from '../../../libs/shared/store/machines.ts';
import { listFrom } from '../../../libs/shared/store/store.ts';
import { isoTime } from '../../../libs/shared/time/iso-time.ts';

// A wake worker sweeps five times a second.
const WAKE_WORKER_SILENCE_MS = 3_000;

export function machinesOf({ now, machines }: Fleet): Machine[] {
  return listFrom(machines).map(({ machine, activeWatches }) => {
    const isLate = now - machine.seenAt > machine.leaseMs / 2;
    const running = isLate ? 'late' : 'live';

    return {
      name: machine.name,
      state: machine.run ? running : 'down',
      lastSeenAt: isoTime(machine.seenAt),
      activeWatches,
      maxActive: machine.maxActive,
    };
  });
}

/** The health of each part, from the fleet's records or from the reason that they could not be read. */
export function statusOf(fleet: Fleet | Error): Status {
  const api = { ok: true, detail: 'answering' };
  if (fleet instanceof Error) {
    const unknown = { ok: false, detail: 'not known without Redis' };
    return {
      ready: false,
      parts: { api, redis: { ok: false, detail: fleet.message }, watcher: unknown, wake: unknown },
    };
  }

  const live = machinesOf(fleet).filter(({ state }) => state === 'live');
  const load = live.map(({ name, activeWatches, maxActive }) => `${name} has ${activeWatches} of ${maxActive} watches`);
  const watcher = { ok: live.length > 0, detail: load.join('; ') || 'none is live: start `wakeful run watcher`' };

  const isSweeping = fleet.now - (fleet.wakeWorkerSeenAt ?? 0) < WAKE_WORKER_SILENCE_MS;
  const wake = { ok: isSweeping, detail: isSweeping ? 'delivering' : 'none is live: start `wakeful run wake`' };

  return { ready: watcher.ok && wake.ok, parts: { api, redis: { ok: true, detail: 'answering' }, watcher, wake } };
}

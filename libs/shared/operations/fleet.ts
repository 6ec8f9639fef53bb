// What operators are shown of the whole service. Nothing is decided by it.

import { CONVERSATION, type ConversationRecord, HELD, LEASES } from '../conversations/conversation-record.ts';
import { DOORBELL } from '../deliveries/doorbell.ts';
import { LOOKS, MONITOR, SCHEDULES, TICKS, TROUBLED_MONITORS } from '../monitors/monitor-record.ts';
import { specsOf } from '../monitors/registry-records.ts';
import type { StoredMonitor } from '../monitors/stored-monitors.ts';
import type { Load } from '../platform/metrics/metrics.ts';
import { CLOCK } from '../platform/store/commit.ts';
import type { Store } from '../platform/store/store.ts';
import { startsQueue } from '../watches/apply-to-watch.ts';
import { MACHINE, MACHINES, type MachineRecord } from '../watches/machine-record.ts';
import { BACKLOG, TROUBLED_WATCHES, WATCH, watchesOf } from '../watches/watch-indexes.ts';
import type { WatchRecord } from '../watches/watch-record.ts';

/** Its times are wall times. */
export interface Fleet {
  now: number;
  /** When a worker of each kind last swept, or 0. */
  wakeWorkerSeenAt: number;
  treeMonitorWorkerSeenAt: number;
  /** Some monitor needs a worker. */
  hasMonitors: boolean;
  machines: { machine: MachineRecord; activeWatches: number; unsettledWatches: number }[];
}

export async function readFleet(store: Store): Promise<Fleet> {
  const [names, [seconds, microseconds], seenAt, ticking, waiting] = await Promise.all([
    store.call<string[]>('SMEMBERS', MACHINES),
    store.call<string[]>('TIME'),
    store.call<(string | null)[]>('HMGET', CLOCK, 'seenAt:wake', 'seenAt:tree-monitor'),
    store.call<number>('ZCARD', SCHEDULES),
    store.call<number>('ZCARD', LOOKS),
  ]);

  const describe = async (name: string): Promise<Fleet['machines']> => {
    const [machine, activeWatches, unsettledWatches] = await Promise.all([
      store.read(MACHINE, name),
      store.call<number>('SCARD', watchesOf('machine', name, 'live')),
      store.call<number>('SCARD', watchesOf('machine', name, 'unsettled')),
    ]);
    return machine ? [{ machine, activeWatches, unsettledWatches }] : [];
  };

  return {
    now: Number(seconds) * 1_000 + Math.floor(Number(microseconds) / 1_000),
    wakeWorkerSeenAt: Number(seenAt[0]),
    treeMonitorWorkerSeenAt: Number(seenAt[1]),
    hasMonitors: ticking + waiting > 0,
    machines: (await Promise.all(names.sort().map(describe))).flat(),
  };
}

export async function readLoad(store: Store): Promise<Load> {
  const names = await store.call<string[]>('SMEMBERS', MACHINES);
  const depth = (name: string): Promise<number> => store.queues.use(name, (queue) => queue.getWaitingCount());
  const load = async (name: string): Promise<Load['machines'][number]> => ({
    name,
    watches: await store.call('SCARD', watchesOf('machine', name, 'live')),
  });

  const [machines, starts, ticks, doorbell, wakes] = await Promise.all([
    Promise.all(names.map(load)),
    Promise.all(names.map((name) => depth(startsQueue(name)))),
    depth(TICKS),
    store.call<number>('ZCARD', DOORBELL),
    store.call<number>('SCARD', BACKLOG),
  ]);
  return { machines, queues: { starts: starts.reduce((sum, one) => sum + one, 0), ticks, doorbell, wakes } };
}

export interface Trouble {
  watches: WatchRecord[];
  monitors: (StoredMonitor & { conversation: ConversationRecord })[];
  held: ConversationRecord[];
  total: number;
  openConversations: number;
}

/** The watches, monitors and conversations that most lately came to need attention. */
export async function readTrouble(store: Store, limit: number): Promise<Trouble> {
  const newest = (list: string): Promise<string[]> => store.call('ZREVRANGE', list, 0, limit - 1);
  const size = (list: string): Promise<number> => store.call('ZCARD', list);

  const [watches, monitors, held, openConversations, ...sizes] = await Promise.all([
    newest(TROUBLED_WATCHES).then((ids) => store.readAll(WATCH, ids)),
    newest(TROUBLED_MONITORS).then((ids) => store.readAll(MONITOR, ids)),
    newest(HELD).then((uids) => store.readAll(CONVERSATION, uids)),
    size(LEASES),
    ...[TROUBLED_WATCHES, TROUBLED_MONITORS, HELD].map(size),
  ]);

  const described = monitors.map(async (monitor) => {
    const [[conversation], sealedSpec] = await Promise.all([
      store.readAll(CONVERSATION, [monitor.conversation]),
      store.call<string | null>('HGET', specsOf(monitor.conversation), monitor.id),
    ]);
    return conversation && sealedSpec ? [{ monitor, sealedSpec, conversation }] : [];
  });
  return {
    watches,
    monitors: (await Promise.all(described)).flat(),
    held,
    total: sizes.reduce((sum, one) => sum + one, 0),
    openConversations,
  };
}

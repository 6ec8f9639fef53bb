// A watcher holds its machine's name under a lease. Once it has lost the name, its watches are interrupted, and so all
// of its writes are refused. Durable watches wait instead, for the next watcher to adopt them.

import { UnreadableState } from '../platform/errors/failure.ts';
import type { Store } from '../platform/store/store.ts';
import { inBatches, type Sweeping } from '../platform/store/sweep.ts';
import { startsQueue } from './apply-to-watch.ts';
import { asDown, MACHINE, MACHINES, type MachineRecord } from './machine-record.ts';
import { updateEachWatch } from './stored-watches.ts';
import { watchesOf } from './watch-indexes.ts';

const SAVE_HEARTBEAT_MS = 60_000;

export interface Run {
  name: string;
  run: string;
}

export interface Registration extends Run, Pick<MachineRecord, 'ledger' | 'leaseMs' | 'maxActive' | 'graceMs'> {
  /** True at a watcher's start, when it knows that no other is using its ledger. */
  takeOver: boolean;
}

/** Takes a machine's name, and interrupts what an earlier run left. False if a live watcher has the name. */
export async function registerMachine(store: Store, { takeOver, ...fields }: Registration): Promise<boolean> {
  const { name, run, ledger } = fields;

  const holder = await store.transact(async (tx) => {
    const machine = await tx.read(MACHINE, name);
    if (machine?.state !== 'live') return undefined;

    const hasRestarted = takeOver && machine.ledger === ledger;
    const isSilent = tx.now.wallMs > machine.seenAt.wallMs + machine.leaseMs;
    if (machine.run === run || !(hasRestarted || isSilent)) return machine.run;
    return void tx.put(MACHINE, name, asDown(machine));
  });
  if (holder !== undefined) return holder === run;

  await interruptWatches(store, name, { isRegistering: true });
  await updateEachWatch(store, watchesOf('machine', name, 'unsettled'), async (tx) =>
    (await tx.read(MACHINE, name))?.state === 'live' ? undefined : { type: 'watcher_restarted' },
  );
  await store.queues.remove(startsQueue(name));
  await store.queues.create(startsQueue(name));

  return store.transact(async (tx) => {
    const machine = await tx.read(MACHINE, name);
    if (machine?.state === 'live') return machine.run === run;

    tx.put(MACHINE, name, { ...fields, state: 'live', knowsHostSandbox: true, seenAt: tx.now });
    return true;
  });
}

/** False if the run has lost the name. */
export function renewMachine(store: Store, { name, run }: Run, maxActive: number): Promise<boolean> {
  return store.transact(async (tx) => {
    const machine = await tx.read(MACHINE, name);
    if (machine?.state !== 'live' || machine.run !== run) return false;

    const [before, now] = [machine.seenAt, tx.now].map(({ wallMs }) => Math.floor(wallMs / SAVE_HEARTBEAT_MS));
    tx.put(MACHINE, name, { ...machine, maxActive, seenAt: tx.now });
    tx.set({ isHeartbeat: before === now && maxActive === machine.maxActive });
    return true;
  });
}

export async function leaveMachine(store: Store, { name, run }: Run): Promise<void> {
  await store.transact(async (tx) => {
    const machine = await tx.read(MACHINE, name);
    if (machine?.state === 'live' && machine.run === run) tx.put(MACHINE, name, asDown(machine));
  });
  await interruptWatches(store, name);
}

/** Takes the name from each watcher whose lease has run out, and removes the machines that have long been down. */
export async function sweepMachines({ store, log }: Sweeping, retentionMs: number): Promise<void> {
  const names = await store.call<string[]>('SMEMBERS', MACHINES);

  const sweep = async (name: string): Promise<void> => {
    // Nearly always, what this process last saw of the machine shows that its lease is good.
    const seen = store.lastSeen(MACHINE, name);
    if (seen?.state === 'live' && store.clock.now().uptimeMs <= seen.seenAt.uptimeMs + seen.leaseMs / 2) return;

    const machine = await store.transact(async (tx) => {
      const stored = await tx.read(MACHINE, name);
      if (!stored) return void tx.write('SREM', MACHINES, name);

      // Nobody could renew a lease during an outage, so each gets its full length again from the end of it.
      const dueAt = Math.max(stored.seenAt.uptimeMs, tx.clock.resumedAt) + stored.leaseMs;
      if (stored.state === 'down' || tx.now.uptimeMs <= dueAt) return stored;

      tx.onCommit(() => log.warn({ machine: name }, 'A machine let its lease run out; its watches are interrupted'));
      tx.put(MACHINE, name, asDown(stored));
      return asDown(stored);
    });
    if (machine?.state !== 'down') return;

    await interruptWatches(store, name);
    if (store.clock.now().wallMs > machine.seenAt.wallMs + machine.leaseMs + retentionMs)
      await removeMachine(store, name);
  };

  // Whatever asks for a machine that cannot be read is told so. Here it would be logged five times a second.
  await inBatches(names, (name) =>
    sweep(name).catch((error: unknown) => {
      if (!(error instanceof UnreadableState)) throw error;
    }),
  );
}

/** Each watch is a step of its own, since one step over thousands would never find them all unchanged. */
function interruptWatches(store: Store, name: string, { isRegistering = false } = {}): Promise<void> {
  return updateEachWatch(store, watchesOf('machine', name, 'live'), async (tx, watch) => {
    const machine = await tx.read(MACHINE, name);
    if (machine?.state === 'live' && machine.run === watch.run) return undefined;

    // By uptime, since a keeper's grace does not run while its computer sleeps.
    const isInGrace = machine && tx.now.uptimeMs <= machine.seenAt.uptimeMs + machine.leaseMs + (machine.graceMs ?? 0);
    const awaitsAdoption = watch.policy.durable && watch.phase !== 'admitted' && (isInGrace || isRegistering);
    return awaitsAdoption ? undefined : { type: 'watcher_lost' };
  });
}

async function removeMachine(store: Store, name: string): Promise<void> {
  if ((await store.call<number>('SCARD', watchesOf('machine', name, 'live'))) > 0) return;

  await store.queues.remove(startsQueue(name));
  await store.transact(async (tx) => {
    if ((await tx.read(MACHINE, name))?.state === 'down') tx.put(MACHINE, name, undefined);
  });
}

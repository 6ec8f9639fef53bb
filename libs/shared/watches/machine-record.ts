import { z } from 'zod';
import { inSet } from '../platform/store/indexes.ts';
import { key } from '../platform/store/keys.ts';
import type { RecordType } from '../platform/store/record-type.ts';
import type { Transaction } from '../platform/store/transaction.ts';

const common = {
  name: z.string(),
  /** The id of its watcher's ledger of processes. */
  ledger: z.string(),
  seenAt: z.object({ wallMs: z.number(), uptimeMs: z.number() }),
  leaseMs: z.number(),
  maxActive: z.number(),
  /** How long its keeper runs durable commands with no watcher. */
  graceMs: z.number().optional(),
};

const machineRecordSchema = z.discriminatedUnion('state', [
  /** `run` is the life of the watcher process that holds the name. */
  z.object({
    ...common,
    state: z.literal('live'),
    run: z.string(),
    /** A watcher without this would ignore a start's own sandbox. */
    knowsHostSandbox: z.literal(true).optional(),
  }),
  /** Any watch that still holds a slot on it is to be interrupted: a durable one, after the grace. */
  z.object({ ...common, state: z.literal('down') }),
]);

export type MachineRecord = z.output<typeof machineRecordSchema>;
export type LiveMachine = Extract<MachineRecord, { state: 'live' }>;

export const MACHINES = key('machines');

export const MACHINE: RecordType<MachineRecord> = {
  kind: 'machine',
  schema: machineRecordSchema,
  indexes: ({ name }) => [inSet(MACHINES, name)],
};

export function asDown(machine: MachineRecord): MachineRecord {
  const { name, ledger, seenAt, leaseMs, maxActive, graceMs } = machine;
  return { name, ledger, seenAt, leaseMs, maxActive, graceMs, state: 'down' };
}

export async function readLiveMachines(tx: Transaction): Promise<LiveMachine[]> {
  const names = await tx.peek<string[]>('SMEMBERS', MACHINES);
  const machines = await Promise.all(names.map((name) => tx.tryRead(MACHINE, name)));
  return machines.filter((machine) => machine?.state === 'live');
}

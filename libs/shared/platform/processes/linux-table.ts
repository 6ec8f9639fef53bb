import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { unless } from '../errors/system-error.ts';
import { GONE_OR_HIDDEN, marksOf, pipesOf } from './linux-marks.ts';
import type { ProcessEntry, ProcessTable } from './process-table.ts';
import { withSpareFile } from './spare-file.ts';

const READS_PER_TURN = 200;
const MAX_PASSES = 4;

const statBuffer = Buffer.allocUnsafeSlow(1_024);
let bootId: string | undefined;

export const linuxTable: ProcessTable = {
  bootId() {
    bootId ??= readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    return bootId;
  },

  find,

  async list() {
    const entries: ProcessEntry[] = [];
    const seen = new Set<string>();

    // A process can fork and exit between the listing and the read. Listing again finds its child.
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const fresh = withSpareFile(() => readdirSync('/proc')).filter((name) => /^\d+$/.test(name) && !seen.has(name));
      if (fresh.length === 0) break;

      for (const name of fresh) {
        const entry = find(Number(name));
        if (entry) entries.push(entry);
        if (seen.add(name).size % READS_PER_TURN === 0) await nextTurn();
      }
    }
    return entries;
  },

  startOrder: Number,
  marksOf,
  pipesOf,

  argumentsOf: (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').slice(0, -1),
  environmentOf: (pid) => readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').slice(0, -1),
};

function find(pid: number): ProcessEntry | undefined {
  const stat = unless(GONE_OR_HIDDEN, () => withSpareFile(() => readStat(pid)));
  if (!stat) return undefined;

  // The second field is the program's name in brackets, and may itself hold spaces and brackets. See proc(5).
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, parent, group, session] = fields;
  const [threads, , startTime = ''] = fields.slice(17);

  // A process whose first thread has exited shows as a zombie while its other threads run on.
  const zombie = (state === 'Z' || state === 'X') && Number(threads) <= 1;
  return { pid, parent: Number(parent), group: Number(group), session: Number(session), startTime, zombie };
}

function readStat(pid: number): string {
  const file = openSync(`/proc/${pid}/stat`, 'r');
  try {
    return statBuffer.toString('latin1', 0, readSync(file, statBuffer));
  } finally {
    closeSync(file);
  }
}

import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unless } from '../errors/system-error.ts';
import { identify, isRunning, type ProcessIdentity } from '../processes/identity.ts';
import { pause } from '../time/repeat.ts';
import { makePrivateFolder } from './home.ts';

// A roster is a folder with an empty file for each process on it, named by that process's identity.
// No two processes ever have the same name, so a dead one's entry can be removed without a race.

const LOCK_ATTEMPTS = 5;

export type Leave = () => void;

export function joinRoster(folder: string, pid = process.pid): Leave {
  const member = identify(pid);
  if (!member) throw new Error(`Process ${pid} is not in the process table.`);

  const file = join(folder, `${member.pid}_${member.startTime}_${member.bootId}`);
  makePrivateFolder(folder);
  writeFileSync(file, '', { mode: 0o600 });
  return () => rmSync(file, { force: true });
}

/** The live processes on a roster, other than this one. */
export function othersOn(folder: string): ProcessIdentity[] {
  return everyoneOn(folder).filter(({ pid }) => pid !== process.pid);
}

export function everyoneOn(folder: string): ProcessIdentity[] {
  const members: ProcessIdentity[] = [];

  for (const name of unless(['ENOENT'], () => readdirSync(folder)) ?? []) {
    const [, pid, startTime, bootId] = /^(\d+)_(\w+)_([\w-]+)$/.exec(name) ?? [];
    if (!pid || !startTime || !bootId) continue;

    const member = { pid: Number(pid), startTime, bootId };
    if (!isRunning(member)) rmSync(join(folder, name), { force: true });
    else members.push(member);
  }
  return members;
}

/** Joins a roster only if nobody else is on it. Of two that arrive together, both step back and try again. */
export async function lock(folder: string): Promise<{ unlock: Leave } | { heldBy: number }> {
  for (let attempt = 1; ; attempt++) {
    const leave = joinRoster(folder);
    const [other] = othersOn(folder);
    if (!other) return { unlock: leave };

    leave();
    if (attempt === LOCK_ATTEMPTS) return { heldBy: other.pid };
    await pause(Math.random() * 50);
  }
}

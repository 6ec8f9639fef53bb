import { unless } from '../errors/system-error.ts';
import { pause } from '../time/repeat.ts';
import type { ProcessIdentity } from './identity.ts';
import { type ProcessEntry, processTable } from './process-table.ts';

// A command leads a new process group in a new session. The whole session is followed, because everyday programs,
// such as `timeout`, move into a group of their own inside it.

const TERM_GRACE_MS = 1_000;
const GIVE_UP_MS = 6_000;
const RECHECK_MS = 25;

type Sessions = Map<number, ProcessEntry[]>;

let lastScan: Promise<unknown> = Promise.resolve();
let nextScan: Promise<Sessions> | undefined;

/** The live processes in the session that `leader` began. None, if its pid has since gone to another process. */
export async function membersOf(leader: ProcessIdentity): Promise<ProcessEntry[]> {
  const table = processTable();
  if (leader.bootId !== table.bootId()) return [];

  const members = (await scan()).get(leader.pid) ?? [];
  const usurped = members.some(({ pid, startTime }) => pid === leader.pid && startTime !== leader.startTime);
  return usurped ? [] : members.filter(({ zombie }) => !zombie);
}

/** TERM and CONT, then KILL after a second. Answers whether the session was then seen to be empty. */
export async function endSession(leader: ProcessIdentity): Promise<boolean> {
  let members = await membersOf(leader);
  signalGroups(members, 'SIGTERM');
  signalGroups(members, 'SIGCONT');

  const signalledAt = performance.now();
  while (members.length > 0) {
    const waitedMs = performance.now() - signalledAt;
    if (waitedMs >= TERM_GRACE_MS) signalGroups(members, 'SIGKILL');
    if (waitedMs >= GIVE_UP_MS) return false;

    await pause(RECHECK_MS);
    members = await membersOf(leader);
  }
  return true;
}

function signalGroups(members: ProcessEntry[], signal: NodeJS.Signals): void {
  for (const group of new Set(members.map((member) => member.group))) {
    // To kill(2), -1 means every process and 0 means our own group.
    if (group > 1) unless(['ESRCH', 'EPERM'], () => process.kill(-group, signal));
  }
}

/** Reading the whole table is slow, so callers share a scan. Each gets one that began after it asked. */
function scan(): Promise<Sessions> {
  const begin = async (): Promise<Sessions> => {
    nextScan = undefined;
    return bySession(await processTable().list());
  };

  if (!nextScan) {
    nextScan = lastScan.then(begin, begin);
    lastScan = nextScan;
  }
  return nextScan;
}

function bySession(entries: ProcessEntry[]): Sessions {
  const sessions: Sessions = new Map();
  for (const entry of entries) {
    const members = sessions.get(entry.session);
    if (members) members.push(entry);
    else sessions.set(entry.session, [entry]);
  }
  return sessions;
}

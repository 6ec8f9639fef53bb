import { execFile, execFileSync, spawnSync } from 'node:child_process';
import type { Marks, ProcessEntry, ProcessTable } from './process-table.ts';
import { watchIdIn } from './watch-variable.ts';

const PS = '/bin/ps';
const COLUMNS = ['-o', 'pid=', '-o', 'ppid=', '-o', 'pgid=', '-o', 'stat=', '-o', 'lstart='];
// Dates stay in the C locale. Text does not, or ps would escape each letter outside ASCII in a path.
const ENV = { LC_CTYPE: 'en_US.UTF-8', TZ: 'UTC' };
const OPTIONS = { encoding: 'utf8', env: ENV, maxBuffer: 64 * 1_024 * 1_024 } as const;
// These reach the service's whole process group, and so any ps that it is running. No answer must not pass for no process.
const GROUP_SIGNALS = new Set<unknown>(['SIGINT', 'SIGTERM', 'SIGHUP']);
const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec';

let bootId: string | undefined;

/** `ps` on macOS does not give session ids, so there a session is taken to be its first process group. */
export const darwinTable: ProcessTable = {
  bootId() {
    bootId ??= execFileSync('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], OPTIONS).trim();
    return bootId;
  },

  find: (pid) => parse(psOf(pid, COLUMNS))[0],

  list: async () => parse(await ps(['-A', ...COLUMNS])),

  startOrder(startTime) {
    const [, month = '', ...numbers] = /^\w{3}(\w{3})(\d\d?)(\d\d)(\d\d)(\d\d)(\d{4})$/.exec(startTime) ?? [];
    const [day, hour, minute, second, year = Number.NaN] = numbers.map(Number);
    return Date.UTC(year, MONTHS.indexOf(month) / 3, day, hour, minute, second);
  },

  async marksOf(pids) {
    const [plain, withEnvironment] = await Promise.all([commandsOf(pids, '-ww'), commandsOf(pids, '-wwE')]);
    return parseMarks(plain, withEnvironment);
  },

  pipesOf: () => [],

  argumentsOf: (pid) => psOf(pid, ['-ww', '-o', 'command=']).trim().split(' '),
};

// Where there is no such process, ps prints nothing and exits 1.
function psOf(pid: number, args: string[]): string {
  const { stdout, error, signal } = spawnSync(PS, ['-p', String(pid), ...args], OPTIONS);
  if (error) throw error;
  return GROUP_SIGNALS.has(signal) ? psOf(pid, args) : stdout;
}

function commandsOf(pids: number[], flags: string): Promise<string> {
  return ps(['-p', pids.join(','), flags, '-o', 'pid=', '-o', 'command=']);
}

function ps(args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(PS, args, OPTIONS, (error, stdout) => {
      if (!error || (error.code === 1 && args[0] === '-p')) resolve(stdout);
      else if (!error.killed && GROUP_SIGNALS.has(error.signal)) resolve(ps(args));
      else reject(error);
    });
  });
}

export function parse(output: string): ProcessEntry[] {
  const rows = [...output.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\S+) +(.+)$/gm)];
  return rows.map(([, pid, parent, group, state = '', started = '']) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    session: Number(group),
    startTime: started.replace(/\W/g, ''),
    zombie: state.startsWith('Z'),
  }));
}

/** `ps -E` prints the environment straight after the arguments, so an argument could pass for a variable. */
export function parseMarks(plain: string, withEnvironment: string): Map<number, Marks> {
  const byPid = (output: string): Map<number, string> =>
    new Map([...output.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, text = '']) => [Number(pid), text.trim()]));
  const commands = byPid(plain);

  const marks = new Map<number, Marks>();
  for (const [pid, text] of byPid(withEnvironment)) {
    const command = commands.get(pid);
    if (command === undefined || !text.startsWith(command)) continue;
    marks.set(pid, { watchId: watchIdIn(text.slice(command.length).split(' ')), pipes: [] });
  }
  return marks;
}

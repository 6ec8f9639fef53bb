// Node reports a child that a real-time signal killed as having exited with code 0. So on Linux, which has such signals,
// the parent of a command's shell is a small bash that only waits for it. That costs a process and an open file.
// The waiter stays outside the watch's session, so the shell still leads its own and no signal to it hits the waiter.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { OF_NO_WATCH, WATCH_VARIABLE } from '../../../libs/shared/platform/processes/watch-variable.ts';
import type { Environment } from '../../../libs/shared/redaction/environment-secrets.ts';

// It uses no variable of its own, which could overwrite one of the command's. The command is not among its arguments,
// or `pgrep -f` would find it twice. Descriptor 3 leads to the watcher.
const WAIT = [
  'set -- "$@" "$WAKEFUL_COMMAND"; unset WAKEFUL_COMMAND',
  // Job control says how a job ended, and leaves it SIGINT. After ":" it leads no group, so setsid does not fork.
  'set -m; exec 4<&0 5>&2 2>&3',
  `: | ${WATCH_VARIABLE}=$1 "\${@:2}" <&4 2>&5 4<&- 5>&- &`,
  `LC_ALL=C; trap '' HUP INT PIPE TERM {34..64}; exec <&3 >&3 4<&- 5>&-; cd /`,
  // A job that is only stopped also ends the wait. `read` is the pause, and fails early if the watcher has gone.
  'while wait $!; [[ -e /proc/$! ]]; do read -t 0.2 || (($? > 128)) || exit; done; wait $!',
].join('\n');

const SAY_PID = 'echo $$ >&3; exec 3>&-; ';
const KEPT_REPORT_CHARS = 1_000;

export interface Exit {
  exitCode?: number;
  signal?: string;
}

interface Job {
  cwd: string;
  env: Environment;
  stdio: (number | 'pipe')[];
  /** Bash and its arguments, the last of which is the command. Its script must begin with `first`. */
  program(first: string): [bash: string, ...args: string[]];
}

interface Waiter {
  child: ChildProcess;
  /** The shell's, once it leads its session. Undefined if it could not be started. */
  pid: Promise<number | undefined>;
  exit: Promise<Exit>;
}

export async function spawnUnderWaiter(setsid: string, { cwd, env, stdio, program }: Job): Promise<Waiter> {
  const words = program(SAY_PID);
  const args = ['--noprofile', '--norc', '-c', WAIT, 'wakeful-waiter', env[WATCH_VARIABLE] ?? '', setsid];
  const child = spawn(words[0], [...args, ...words.slice(0, -1)], {
    cwd,
    env: { ...env, ...OF_NO_WATCH, WAKEFUL_COMMAND: words.at(-1) },
    detached: true,
    stdio: [...stdio, 'pipe'],
  });
  await once(child, 'spawn');

  let report = '';
  const line = (child.stdio[3] as Readable).setEncoding('latin1');
  line.on('error', () => line.destroy());
  const pid = new Promise<number | undefined>((resolve) => {
    line.once('close', () => resolve(undefined));
    line.on('data', (text: string) => {
      report = (report + text).slice(-KEPT_REPORT_CHARS);
      // Before the pid there may be complaints, as when bash has to try a fork again.
      const [, said] = /^(\d+)\n/m.exec(report) ?? [];
      if (said) resolve(Number(said));
    });
  });

  const exit = new Promise<Exit>((resolve) => {
    child.once('close', (status, signal) => resolve(signal ? { signal } : readExit(status ?? 1, report)));
  });
  return { child, pid, exit };
}

/** Bash gives 137 both for SIGKILL and for `exit 137`. Its last line about the job tells which, or else the code stands. */
export function readExit(status: number, report: string): Exit {
  const said = report.split('\n').findLast((line) => line.includes(WATCH_VARIABLE));
  if (status <= 128 || !said || /\b(Exit|Stopped)\b/.test(said)) return { exitCode: status };

  const number = status - 128;
  const [name] = Object.entries(constants.signals).find(([, known]) => known === number) ?? [];
  return { signal: name ?? `SIG${number}` };
}

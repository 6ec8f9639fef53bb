import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import { PassThrough, pipeline, type Readable, type Writable } from 'node:stream';
import { identify, type ProcessIdentity } from '../../../libs/shared/platform/processes/identity.ts';
import { findProgram } from '../../../libs/shared/platform/system/find-program.ts';
import type { Environment } from '../../../libs/shared/redaction/environment-secrets.ts';
import { type Confinement, spawnConfined } from '../sandbox/bubblewrap.ts';
import { systemPath } from './environment.ts';
import { closePipe, type Pipe, type PipePool, streamFrom } from './pipes.ts';
import { openTerminal, type Terminal } from './terminal.ts';
import { type Exit, spawnUnderWaiter } from './waiter.ts';

const BASH = '/bin/bash';

// The shell waits here until its group is on record, then becomes the command's shell under the same pid.
// If the watcher dies first, the read meets the end of its input and the command never runs.
const GATE = `read -r || exit; exec ${BASH} --noprofile --norc -c -- "$1" bash`;

export type { Exit };

/** A shell in a new session and process group, with a command that has not yet begun. */
export interface Shell {
  leader: ProcessIdentity;
  /** Only if it was asked for. */
  stdin?: Writable;
  stdout: Readable;
  isTerminal?: boolean;
  stderr: Readable;
  exit: Promise<Exit>;
  begin(): void;
  /** Lets go of its streams. If it has not begun, the shell exits without running the command. */
  abandon(): void;
  /** For when its processes are gone. Resolves once all that they printed is on its way to `stdout`. */
  flush(): Promise<void>;
}

export interface ShellOptions {
  command: string;
  cwd: string;
  env: Environment;
  pty?: boolean;
  opensStdin?: boolean;
  sandbox?: Confinement;
}

export async function spawnShell(
  options: ShellOptions,
  pool: PipePool,
  platform: NodeJS.Platform = process.platform,
): Promise<Shell> {
  const { pty, opensStdin } = options;
  // On macOS, /dev/stdout works on a socket, and the end of a FIFO goes unreported.
  const pipes = platform === 'linux' ? await pool.take(opensStdin && !pty ? 3 : 2) : [];
  const [outPipe, errorPipe, inPipe] = pipes;

  let terminal: Terminal | undefined;
  let spawned: Spawned;
  try {
    terminal = pty ? await openTerminal(outPipe?.write ?? 'pipe', platform) : undefined;
    spawned = await spawnBash(options, platform, [
      inPipe?.read ?? 'pipe',
      terminal?.fd ?? outPipe?.write ?? 'pipe',
      errorPipe?.write ?? 'pipe',
    ]);
  } catch (error) {
    pipes.forEach(closePipe);
    terminal?.close();
    throw error;
  } finally {
    if (terminal) closeSync(terminal.fd);
  }

  const { child, pid, exit, untilReady } = spawned;
  const stdout = outPipe ? readingEnd(outPipe) : keptApart(terminal?.output ?? (child.stdout as Readable));
  const stderr = errorPipe ? readingEnd(errorPipe) : keptApart(child.stderr as Readable);
  const gate = inPipe ? writingEnd(inPipe) : (child.stdin as Writable);
  const stdin = opensStdin ? (terminal?.keyboard ?? gate) : undefined;

  // A write fails only if the shell has been killed, which its exit reports, or the command has closed its stdin.
  for (const stream of new Set([gate, stdin])) stream?.on('error', () => stream.destroy());
  const begin = (): void => void gate.write('\n', () => gate !== stdin && gate.destroy());
  const flush = async (): Promise<void> => terminal?.hangUp();
  const abandon = (): void => {
    for (const stream of [gate, stdout, stderr]) stream.destroy();
    terminal?.close();
  };

  try {
    await untilReady?.(stderr);
    const leader = identify((await pid) ?? 0);
    if (!leader) throw new Error('The shell exited before it could begin');
    return { leader, stdin, stdout, isTerminal: pty, stderr, exit, abandon, flush, begin };
  } catch (error) {
    abandon();
    throw error;
  }
}

function readingEnd({ read, write }: Pipe): Readable {
  closeSync(write);
  return streamFrom(read);
}

/** Node resumes a child's own streams when it exits, though their reader may have paused them. */
function keptApart(stream: Readable): Readable {
  // The reader is given any error too.
  return pipeline(stream, new PassThrough(), () => undefined);
}

function writingEnd({ read, write }: Pipe): Writable {
  closeSync(read);
  return new Socket({ fd: write, readable: false });
}

/** An open stdin is the terminal if there is one, and else the pipe that the gate was read from. */
function stdinRedirection({ pty, opensStdin }: ShellOptions): string {
  if (!opensStdin) return '</dev/null';
  return pty ? '<&1' : '';
}

interface Spawned {
  child: ChildProcess;
  /** The process that leads the session. */
  pid: Promise<number | undefined>;
  exit: Promise<Exit>;
  untilReady?(stderr: Readable): Promise<void>;
}

async function spawnBash(
  options: ShellOptions,
  platform: NodeJS.Platform,
  stdio: (number | 'pipe')[],
): Promise<Spawned> {
  const { command, cwd, env, sandbox } = options;
  const gate = `${GATE} ${stdinRedirection(options)}`;
  const bash = (script: string): string[] => ['--noprofile', '--norc', '-c', script, 'bash', command];
  const job = { cwd, env, stdio, program: (first: string): [string, ...string[]] => [BASH, ...bash(first + gate)] };
  if (sandbox) return asLeader(await spawnConfined(sandbox, job));

  const setsid = platform === 'linux' && findProgram('setsid', systemPath());
  if (setsid) return spawnUnderWaiter(setsid, job);

  const child = spawn(BASH, bash(gate), { cwd, env, detached: true, stdio });
  await once(child, 'spawn');
  return asLeader({ child });
}

function asLeader(spawned: Pick<Spawned, 'child' | 'untilReady'>): Spawned {
  const { child } = spawned;
  const exit = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => resolve({ exitCode: code ?? undefined, signal: signal ?? undefined }));
  });
  return { ...spawned, pid: Promise.resolve(child.pid), exit };
}

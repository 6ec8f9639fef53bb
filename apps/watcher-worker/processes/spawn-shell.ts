import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { identify, type ProcessIdentity } from '../../../libs/shared/processes/identity.ts';
import type { Environment } from '../../../libs/shared/redaction/environment-secrets.ts';
import { closePipe, type PipeStock } from './pipes.ts';

const BASH = '/bin/bash';

// The shell waits here until its group is on record, then becomes the command's shell under the same pid.
// If the watcher dies first, the read meets the end of its input and the command never runs.
const GATE = `read -r || exit; exec ${BASH} --noprofile --norc -c -- "$1" bash </dev/null`;

export interface Exit {
  exitCode?: number;
  signal?: string;
}

/** A shell in a new session and process group, with a command that has not yet begun. */
export interface Shell {
  leader: ProcessIdentity;
  stdout: Readable;
  stderr: Readable;
  exit: Promise<Exit>;
  begin(): void;
  /** Lets the shell exit without running the command. */
  abandon(): void;
}

export interface ShellOptions {
  command: string;
  cwd: string;
  env: Environment;
}

export async function spawnShell({ command, cwd, env }: ShellOptions, stock: PipeStock): Promise<Shell> {
  // On macOS, /dev/stdout works on a socket, and the end of a FIFO goes unreported.
  const pipes = process.platform === 'linux' ? await stock.takeTwo() : undefined;

  let child: ChildProcess;
  try {
    child = spawn(BASH, ['--noprofile', '--norc', '-c', GATE, 'bash', command], {
      cwd,
      env,
      detached: true,
      stdio: ['pipe', pipes?.[0].write ?? 'pipe', pipes?.[1].write ?? 'pipe'],
    });
    await once(child, 'spawn');
  } catch (error) {
    pipes?.forEach(closePipe);
    throw error;
  }

  const [stdout, stderr] = (pipes?.map(({ read, write }) => {
    closeSync(write);
    return new Socket({ fd: read, readable: true, writable: false });
  }) ?? [child.stdout, child.stderr]) as [Readable, Readable];

  const exit = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => resolve({ exitCode: code ?? undefined, signal: signal ?? undefined }));
  });

  // The write fails only if the shell has been killed, which its exit reports.
  const gate = child.stdin?.on('error', () => gate?.destroy());
  const abandon = (): void => {
    for (const stream of [gate, stdout, stderr]) stream?.destroy();
  };

  try {
    const leader = identify(child.pid ?? 0);
    if (!leader) throw new Error('The shell exited before it could begin');
    return { leader, stdout, stderr, exit, abandon, begin: () => gate?.write('\n', () => gate.destroy()) };
  } catch (error) {
    abandon();
    throw error;
  }
}

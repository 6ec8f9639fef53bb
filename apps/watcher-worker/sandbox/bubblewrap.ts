import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Duplex, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { errorCode } from '../../../libs/shared/platform/errors/system-error.ts';
import { installAdvice } from '../../../libs/shared/platform/system/install-advice.ts';
import type { Environment } from '../../../libs/shared/redaction/environment-secrets.ts';
import { WATCH_VARIABLE } from '../processes/environment.ts';
import { Refusal } from '../processes/refusal.ts';
import { type Layout, mountArguments } from './mounts.ts';
import { remedyFor } from './remedy.ts';
import { callFilter } from './seccomp.ts';

const [READY_FD, ARGUMENTS_FD, FILTER_FD] = [3, 4, 5];

// An open file is subject to no mount, and the watcher may have inherited some from whoever started it.
const CLOSE_FILES = `shut() { local fd; for fd in /proc/self/fd/*; do fd=\${fd##*/}; ((fd < 3)) || exec {fd}>&-; done; }; shut`;
const SAY_READY = `printf . >&${READY_FD}; ${CLOSE_FILES}; `;

export interface Confinement extends Layout {
  /** Where to look for bubblewrap: the watcher's PATH, less the folders that a command could put its own in. */
  searchPath: string[];
}

interface Job {
  cwd: string;
  env: Environment;
  stdio: (number | 'pipe')[];
  /** A shell and its arguments. Its script must begin with `first`. */
  program(first: string): string[];
}

interface Confined {
  child: ChildProcess;
  /** Resolves once the shell runs inside. If the sandbox cannot be built, it throws what bubblewrap said. */
  untilReady(stderr: Readable): Promise<void>;
}

export function unavailable(cause: string): Refusal {
  return new Refusal('sandbox_unavailable', `${cause} Nothing was run.`);
}

/**
 * Starts a shell in bubblewrap. The first process of the new pid namespace stays in the watch's session, and when it is
 * killed the kernel kills all the others, so `setsid` is no way out. `--die-with-parent` is left out, since it would end
 * a command's children as soon as its shell exits.
 */
export async function spawnConfined(confinement: Confinement, job: Job): Promise<Confined> {
  const filter = callFilter(confinement.host?.denyUserNamespaces);
  if (!filter) throw unavailable('The sandbox needs an x64 or arm64 processor.');

  // bubblewrap itself runs outside, so it must not see the command's variables: LD_PRELOAD would run code there.
  const child = spawn('bwrap', ['--args', String(ARGUMENTS_FD), '--', ...job.program(SAY_READY)], {
    cwd: '/',
    env: { PATH: confinement.searchPath.join(':'), [WATCH_VARIABLE]: job.env[WATCH_VARIABLE] },
    detached: true,
    stdio: [...job.stdio, 'pipe', 'pipe', 'pipe'],
  });
  await once(child, 'spawn').catch((error: unknown) => {
    if (errorCode(error) !== 'ENOENT') throw error;
    throw unavailable(`The sandbox needs bubblewrap, as bwrap on the watcher's PATH. ${installAdvice('bwrap')}.`);
  });

  // These fail only if bubblewrap has gone, and then it never says that it is ready.
  const pipe = (fd: number): Duplex => (child.stdio[fd] as Duplex).on('error', () => child.stdio[fd]?.destroy());
  pipe(ARGUMENTS_FD)
    .end(`${bubblewrapArguments(confinement, job).join('\0')}\0`)
    .resume();
  pipe(FILTER_FD).end(filter).resume();
  const ready = pipe(READY_FD);
  const isReady = new Promise((resolve) => ready.once('data', () => resolve(true)).once('close', () => resolve(false)));

  return {
    child,
    async untilReady(stderr) {
      if (await isReady) return void ready.destroy();

      const [said = ''] = (await text(stderr)).split('\n');
      throw unavailable(`bubblewrap could not build the sandbox (${said}). ${remedyFor(said)}`);
    },
  };
}

function bubblewrapArguments(confinement: Confinement, { cwd, env }: Job): string[] {
  // /dev is the sandbox's own, so what is put there goes with the watch.
  const variables = Object.entries({ ...env, TMPDIR: '/dev/shm' });

  return [
    '--unshare-all',
    ...(confinement.network === 'all' ? ['--share-net'] : []),
    ...['--cap-drop', 'ALL', '--seccomp', String(FILTER_FD)],
    ...mountArguments(confinement),
    ...['--chdir', cwd, '--clearenv'],
    ...variables.flatMap(([name, value]) => ['--setenv', name, value]),
  ];
}

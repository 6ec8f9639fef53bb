import { type ExecFileOptions, execFile } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { acceptDownload, pinnedMicromamba } from './micromamba.ts';

const STEP_TIMEOUT_MS = 180_000;

type Scratch = Pick<ExecFileOptions, 'signal' | 'env'> & { cwd: string };

/** Gets redis-server through a package tool, which checks what it downloads. None needs root. */
export interface Fetcher {
  tool: string;
  /** Leaves the program at `bin/redis-server` in the folder. */
  fetch(folder: string, scratch: Scratch): Promise<void>;
}

export const FETCHERS: Fetcher[] = [
  { tool: 'apt-get', fetch: fetchWithApt },
  { tool: 'micromamba', fetch: fetchWithMicromamba },
  { tool: 'curl', fetch: fetchWithOwnMicromamba },
];

/** Gives a program's stdout, or fails with the last line of its stderr. */
export function run(program: string, args: string[], scratch: Scratch): Promise<string> {
  const options = { timeout: STEP_TIMEOUT_MS, env: { ...process.env, LC_ALL: 'C' }, ...scratch };

  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      if (error) reject(new Error((stderr.trim() || error.message.trim()).split('\n').at(-1)));
      else resolve(stdout);
    });
  });
}

async function fetchWithApt(folder: string, scratch: Scratch): Promise<void> {
  try {
    await download([], scratch);
  } catch {
    // The system's package lists are missing or stale, and only root may renew them. So use lists of our own.
    const lists = join(scratch.cwd, 'lists');
    mkdirSync(join(lists, 'partial'), { recursive: true });

    const ownLists = ['-o', `Dir::State::Lists=${lists}`, '-o', `Dir::Cache=${scratch.cwd}`];
    await run('apt-get', [...ownLists, 'update'], scratch);
    await download(ownLists, scratch);
  }

  for (const file of readdirSync(scratch.cwd).filter((name) => name.endsWith('.deb'))) {
    await run('dpkg', ['-x', file, folder], scratch);
  }

  // Debian ships one program, which is the server when it is called by that name.
  mkdirSync(join(folder, 'bin'), { recursive: true });
  symlinkSync('../usr/bin/redis-check-rdb', join(folder, 'bin/redis-server'));
}

async function download(options: string[], scratch: Scratch): Promise<void> {
  const plan = await run(
    'apt-get',
    [...options, '--simulate', '--no-install-recommends', 'install', 'redis-tools'],
    scratch,
  );
  const missing = [...plan.matchAll(/^Inst (\S+)/gm)].map(([, name = '']) => name);
  await run('apt-get', [...options, 'download', ...new Set(['redis-tools', ...missing])], scratch);
}

async function fetchWithMicromamba(folder: string, scratch: Scratch, program = 'micromamba'): Promise<void> {
  const where = ['--root-prefix', join(scratch.cwd, 'root'), '--prefix', folder, '--always-copy'];
  await run(
    program,
    ['create', '--yes', ...where, '--override-channels', '-c', 'conda-forge', 'redis-server'],
    scratch,
  );
}

async function fetchWithOwnMicromamba(folder: string, scratch: Scratch): Promise<void> {
  const pinned = pinnedMicromamba();
  if (!pinned) throw new Error(`there is no micromamba for ${process.arch}`);

  // curl, unlike Node's `fetch`, heeds the user's proxy.
  const program = join(scratch.cwd, 'micromamba');
  await run('curl', ['--fail', '--silent', '--show-error', '--location', '--output', program, pinned.url], scratch);
  acceptDownload(program, pinned);
  await fetchWithMicromamba(folder, scratch, program);
}

import { accessSync, constants, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { errorMessage, unless } from '../../../libs/shared/platform/errors/system-error.ts';
import { installAdvice } from '../../../libs/shared/platform/system/install-advice.ts';
import { FETCHERS, type Fetcher, run } from './fetchers.ts';

export interface RedisProgram {
  path: string;
  env: Record<string, string>;
}

export interface Search {
  signal?: AbortSignal;
  /** Told once, if a download is needed. */
  onProgress(line: string): void;
}

/** The redis-server or valkey-server on PATH, else a copy in the user's cache, which is fetched the first time. */
export async function findRedisServer({ signal, onProgress }: Search): Promise<RedisProgram> {
  const [atHand, copy] = [redisAtHand(), copyFolder()];
  if (atHand) return atHand;

  const failures: string[] = [];
  for (const fetcher of FETCHERS.filter(({ tool }) => onPath(tool))) {
    onProgress(`Fetching redis-server with ${fetcher.tool} into ${copy} (once)…`);
    try {
      await fetchInto(copy, fetcher, signal);
      return programIn(copy);
    } catch (error) {
      signal?.throwIfAborted();
      failures.push(`${fetcher.tool}: ${errorMessage(error)}`);
    }
  }

  const tried = failures.length > 0 ? `, and none could be fetched (${failures.join('; ')})` : '';
  throw new Failure(`There is no redis-server on PATH${tried}. ${installAdvice('redis-server')}, or set REDIS_URL.`);
}

/** The one that needs no fetching, if there is one. */
export function redisAtHand(): RedisProgram | undefined {
  const installed = onPath('redis-server') ?? onPath('valkey-server');
  if (installed) return { path: installed, env: {} };

  const copy = programIn(copyFolder());
  return existsSync(copy.path) ? copy : undefined;
}

export function canFetchRedis(): boolean {
  return FETCHERS.some(({ tool }) => onPath(tool));
}

function copyFolder(): string {
  return join(cacheFolder(), 'wakeful', `redis-${process.platform}-${process.arch}`);
}

/** The copy appears whole or not at all, also when several processes fetch at once. */
async function fetchInto(copy: string, fetcher: Fetcher, signal?: AbortSignal): Promise<void> {
  mkdirSync(join(copy, '..'), { recursive: true });
  const scratch = mkdtempSync(`${copy}-`);
  try {
    const draft = join(scratch, 'copy');
    await fetcher.fetch(draft, { cwd: scratch, signal });

    const { path, env } = programIn(draft);
    await run(path, ['--version'], { cwd: scratch, signal, env });
    unless(['ENOTEMPTY', 'EEXIST'], () => renameSync(draft, copy));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function programIn(copy: string): RedisProgram {
  // Debian's libraries are in a folder named for the architecture.
  const libraries = join(copy, 'usr/lib');
  const folders = (unless(['ENOENT'], () => readdirSync(libraries)) ?? []).map((name) => join(libraries, name));
  // Its Redis 6.0 also loads cjson from there, as a Lua module.
  const modules = folders.map((folder) => join(folder, 'lua/5.1/?.so'));
  return {
    path: join(copy, 'bin/redis-server'),
    env: folders.length > 0 ? { LD_LIBRARY_PATH: folders.join(':'), LUA_CPATH: `${modules.join(';')};;` } : {},
  };
}

function onPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const runs = (path: string): boolean =>
    unless(['ENOENT', 'EACCES', 'ENOTDIR', 'ELOOP'], () => accessSync(path, constants.X_OK) ?? true) ?? false;
  return folders.map((folder) => join(folder, program)).find(runs);
}

function cacheFolder(): string {
  return process.env.XDG_CACHE_HOME || join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
}

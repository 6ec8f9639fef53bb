import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { errorCode, unless } from '../../../libs/shared/platform/errors/system-error.ts';
import { type Home, makePrivateFolder } from '../../../libs/shared/platform/home/home.ts';
import { readStateFile, writeStateFile } from '../../../libs/shared/platform/home/state-file.ts';
import { userNode } from '../../../libs/shared/platform/system/user-node.ts';
import { MAIN } from '../service/detach.ts';
import { asArguments } from '../service/settings.ts';
import { launchd } from './launchd.ts';
import type { ServiceManager } from './service-manager.ts';
import { systemd } from './systemd.ts';

const MARK = 'Written by "wakeful service install" for the home ';
// XDG_CACHE_HOME has the Redis that was fetched.
const CARRIED = ['PATH', 'XDG_CACHE_HOME', 'LANG'];

export interface UnitFlags {
  port?: number;
  config?: string;
}

export interface InstalledUnit {
  manager: ServiceManager;
  flags: UnitFlags;
}

export function serviceManager(): ServiceManager {
  return process.platform === 'darwin' ? launchd() : systemd();
}

/** The unit that runs this home's service, if there is one. */
export function installedUnit(home: Home): InstalledUnit | undefined {
  const record = readStateFile(
    recordOf(home),
    ({ file, port, config }) => (typeof file === 'string' ? { file, ...({ port, config } as UnitFlags) } : undefined),
    'Remove it, and run: wakeful service install',
  );
  if (!record || ownerOf(home, record.file) !== 'this home') return undefined;
  return { manager: { ...serviceManager(), file: record.file }, flags: { port: record.port, config: record.config } };
}

export function refuseIfNotOurs(home: Home, file: string): void {
  const owner = ownerOf(home, file);
  if (owner === 'the user') {
    throw new Failure(
      `${file} was not written by "wakeful service install", and was left as it is. Move it away first.`,
    );
  }
  if (owner === 'another home') {
    throw new Failure(
      `${file} runs Wakeful on another home. Run "wakeful service remove" with that WAKEFUL_HOME first.`,
    );
  }
}

export function writeUnit(home: Home, { manager, flags }: InstalledUnit): void {
  const command = [userNode(), MAIN, 'up', '--managed', ...asArguments(flags)];
  const carried = CARRIED.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  const env: Record<string, string> = { WAKEFUL_HOME: home.folder, ...Object.fromEntries(carried) };

  // A line break would end the directive, and XML has no way to write most of the others.
  const unfit = [...command, ...Object.values(env)].find((text) => /\p{Cc}/u.test(text));
  if (unfit)
    throw new Failure(`${JSON.stringify(unfit)} has a control character, which a unit cannot hold. Rename it.`);

  makePrivateFolder(home.folder);
  writeStateFile(recordOf(home), { file: manager.file, ...flags });
  try {
    mkdirSync(dirname(manager.file), { recursive: true });
    writeFileSync(manager.file, manager.write({ mark: markOf(home), command, env }), { mode: 0o644 });
  } catch (error) {
    throw new Failure(`Cannot write ${manager.file} (${errorCode(error)}). Check who owns the folders above it.`);
  }
}

export function removeUnit(home: Home, file: string): void {
  for (const path of [file, recordOf(home)]) rmSync(path, { force: true });
}

export function ownerOf(home: Home, file: string): 'nobody' | 'this home' | 'another home' | 'the user' {
  if (!unless(['ENOENT', 'ENOTDIR'], () => lstatSync(file))) return 'nobody';

  const text = unless(['ENOENT', 'EISDIR', 'EACCES'], () => readFileSync(file, 'utf8')) ?? '';
  if (text.includes(markOf(home))) return 'this home';
  return text.includes(MARK) ? 'another home' : 'the user';
}

/** A hash, since a path could end the comment. */
function markOf(home: Home): string {
  return MARK + createHash('sha256').update(home.folder).digest('hex').slice(0, 16);
}

function recordOf(home: Home): string {
  return join(home.folder, 'unit.json');
}

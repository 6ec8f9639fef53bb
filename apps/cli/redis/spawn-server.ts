import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, dirname, join } from 'node:path';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { describeFullDisk, isFullDisk } from '../../../libs/shared/platform/errors/shortage.ts';
import { readStateFile, writeStateFile } from '../../../libs/shared/platform/home/state-file.ts';
import type { Logger } from '../../../libs/shared/platform/logging/logger.ts';
import {
  identify,
  isRunning,
  type ProcessIdentity,
  recogniseIdentity,
} from '../../../libs/shared/platform/processes/identity.ts';
import { endSession } from '../../../libs/shared/platform/processes/session.ts';
import { OF_NO_WATCH } from '../../../libs/shared/platform/processes/watch-variable.ts';
import { connect } from '../../../libs/shared/platform/redis/connect.ts';
import { pollUntil, within } from '../../../libs/shared/platform/time/repeat.ts';
import { BAD_FORMAT, leaveHoleBehind, removeHoles, WRITES_AGAIN } from './append-only-holes.ts';
import { checkDataFormat } from './check-data-format.ts';
import type { RedisProgram } from './find-server.ts';

const START_TIMEOUT_MS = 60_000;
const STOP_TIMEOUT_MS = 5_000;
const KEPT_OUTPUT_CHARS = 2_000;

// The shell becomes Redis, and leaves a subshell reading our pipe. The pipe closes however we end, SIGKILL included,
// and the subshell then ends its own process group, which is Redis's.
const EXIT_WITH_PARENT = `exec 3<&0; (trap '' TERM; read _ <&3; kill -TERM 0; kill -CONT 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-`;

const SETTINGS = {
  port: '0',
  unixsocketperm: '600',
  save: '',
  appendonly: 'yes',
  appendfsync: 'everysec',
  // A crash may leave half a command at the end. Other damage stops Redis from starting.
  'aof-load-truncated': 'yes',
  // Plain commands, unlike a snapshot, can be read by an older Redis and by Valkey.
  'aof-use-rdb-preamble': 'no',
  'maxmemory-policy': 'noeviction',
  loglevel: 'warning',
};

export interface ServerPlan {
  program: RedisProgram;
  folder: string;
  socket: string;
  log: Logger;
}

export interface RedisServer {
  exited: Promise<unknown>;
  /** Notes the process on disk, so that the next service waits for it. It throws on a full disk. */
  record(): void;
  stop(): Promise<void>;
}

/** Starts one redis-server on a private socket, and resolves once it has loaded its data. */
export async function spawnServer(plan: ServerPlan, { mustRecord }: { mustRecord: boolean }): Promise<RedisServer> {
  const { program, folder, socket, log } = plan;
  await checkDataFormat(program, folder);

  // The previous server may still be writing its last commands, and two servers must never share the files.
  const recordFile = join(folder, 'process.json');
  const earlier = readStateFile(
    recordFile,
    recogniseIdentity,
    'Stop any Redis that still runs in its folder, and then remove it.',
  );
  if (earlier && isRunning(earlier)) await endSession(earlier);

  // Redis removes its socket as it ends. By then an absolute path may name another service's, in a new home.
  const unixsocket = dirname(socket) === folder ? basename(socket) : socket;
  const settings = Object.entries({ ...SETTINGS, unixsocket }).flatMap(([name, value]) => [`--${name}`, value]);
  // In a session of its own, Ctrl-C does not reach it before the service has recorded its endings.
  const child = spawn('/bin/sh', ['-c', `umask 077; ${EXIT_WITH_PARENT}`, 'sh', program.path, ...settings], {
    cwd: folder,
    env: { ...program.env, ...OF_NO_WATCH },
    detached: true,
  });
  await once(child, 'spawn');

  let output = '';
  let hasExited = false;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-KEPT_OUTPUT_CHARS);
      if (text.includes(WRITES_AGAIN)) void leaveHoleBehind(socket, log, () => hasExited);
    });
  }

  const exited = once(child, 'close').then(() => {
    hasExited = true;
  });

  let identity: ProcessIdentity | undefined;
  const record = (): void => {
    identity ??= hasExited ? undefined : identify(child.pid ?? 0);
    if (identity) writeStateFile(recordFile, identity);
  };
  const stop = async (): Promise<void> => {
    child.stdin.destroy();
    if (!(await within(STOP_TIMEOUT_MS, exited)) && identity) await endSession(identity);
  };

  try {
    record();
  } catch (error) {
    if (mustRecord) {
      await stop();
      throw error;
    }
  }

  const settled = await pollUntil(START_TIMEOUT_MS, async () => hasExited || (await answers(socket, log)));
  if (settled && !hasExited) return { exited, record, stop };

  await stop();
  if (isFullDisk(output)) throw new Failure(describeFullDisk(folder));
  if (output.includes(BAD_FORMAT) && removeHoles(folder)) {
    log.warn("Removed zero bytes that a full disk or a power cut had left in Redis's file");
    return spawnServer(plan, { mustRecord });
  }

  const lastLine =
    output
      .trim()
      .split('\n')
      .at(-1)
      ?.replace(/^\d+:\w \d+ \w+ \d+ [\d:.]+ . /, '') || 'no reason given';
  throw new Failure(
    `${program.path} did not start (${lastLine}). Its data in ${folder} was left as it is. ` +
      'If that is damaged, restore it from a backup, or remove it to start afresh.',
  );
}

async function answers(socket: string, log: Logger): Promise<boolean> {
  const redis = await connect({ socket }, log).catch(() => undefined);
  redis?.disconnect();
  return redis !== undefined;
}

// A keeper's folder is private, and so its socket is too.

import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, rmSync, symlinkSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { errorCode, isAbsent } from '../../../libs/shared/platform/errors/system-error.ts';
import type { Home } from '../../../libs/shared/platform/home/home.ts';
import { shortPath } from '../../../libs/shared/platform/home/lock-socket.ts';

const SOCKET = 'socket';
// sun_path has 104 bytes on macOS, and Node 20 cuts a longer path short without a word.
const MAX_PATH_BYTES = 103;

export interface KeeperFolder {
  folder: string;
  ledger: string;
  endings: string;
  log: string;
  storeMark: string;
}

export function keeperFolder(home: Home, machine: string): KeeperFolder {
  const folder = join(home.keepers, machine);
  return {
    folder,
    ledger: join(folder, 'ledger'),
    endings: join(folder, 'endings'),
    log: join(folder, 'keeper.log'),
    storeMark: join(folder, 'store'),
  };
}

/** Only for the holder of the ledger's lock. It listens until the process ends. */
export async function listen({ folder }: KeeperFolder, onConnection: (socket: Socket) => void): Promise<void> {
  rmSync(join(folder, SOCKET), { force: true });
  const server = createServer(onConnection);
  const listenAt = (path: string): Promise<unknown> => once(server.listen(path), 'listening');
  // The descriptor stays open, since Node removes the socket by this path when it exits.
  await (process.platform === 'linux'
    ? listenAt(shortPath(openSync(folder, 'r'), SOCKET))
    : withSocketPath(folder, listenAt));
  // A connection that could not be accepted is closed, which its other end sees.
  server.on('error', () => undefined);
}

/** Undefined if no keeper listens. */
export async function dial({ folder }: KeeperFolder): Promise<Socket | undefined> {
  try {
    return await withSocketPath(folder, async (path) => {
      const socket = connect(path);
      await once(socket, 'connect');
      return socket;
    });
  } catch (error) {
    if (isAbsent(error) || errorCode(error) === 'ECONNREFUSED' || errorCode(error) === 'ECONNRESET') return undefined;
    throw error;
  }
}

/** A socket's path is limited, and the folder's is not. The path that it gives is good until `use` has settled. */
async function withSocketPath<T>(folder: string, use: (path: string) => Promise<T>): Promise<T> {
  if (process.platform === 'linux') {
    const descriptor = openSync(folder, 'r');
    return use(shortPath(descriptor, SOCKET)).finally(() => closeSync(descriptor));
  }
  if (Buffer.byteLength(join(folder, SOCKET)) <= MAX_PATH_BYTES) return use(join(folder, SOCKET));

  const nearby = mkdtempSync(join(tmpdir(), 'wakeful-'));
  try {
    symlinkSync(folder, join(nearby, 'link'));
    return await use(join(nearby, 'link', SOCKET));
  } finally {
    rmSync(nearby, { recursive: true });
  }
}

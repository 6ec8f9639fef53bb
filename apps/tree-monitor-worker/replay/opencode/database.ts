// opencode keeps its sessions in SQLite, with a write-ahead log. Node 20 has no SQLite, and the WebAssembly build cannot
// share opencode's locks. So it reads through a private folder, with a link to the database and a copy of the log.

import { copyFileSync, mkdtempSync, realpathSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type * as Sqlite from 'node-sqlite3-wasm';
import { errorCode, errorMessage, unless } from '../../../../libs/shared/platform/errors/system-error.ts';
import type { Warnings } from '../warnings.ts';

const MAX_ATTEMPTS = 5;

export type Query = <Row>(sql: string, ...values: (string | number)[]) => Row[];

/** Undefined, with a warning, if it cannot be read. It changes none of opencode's files. */
export function readDatabase<T>(path: string, warnings: Warnings, read: (query: Query) => T): T | undefined {
  let cause = 'it keeps changing, so try again';

  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    // The file changes only when opencode moves the log into it. What is read meanwhile may mix old pages and new.
    const before = changedAt(path);
    try {
      const result = readOnce(realpathSync(path), read);
      if (changedAt(path) === before) return result;
    } catch (error) {
      if (changedAt(path) !== before) continue;

      cause = errorCode(error) ?? errorMessage(error);
      break;
    }
  }
  warnings.add(`Cannot read opencode's sessions from ${path} (${cause}).`);
  return undefined;
}

function changedAt(path: string): number | undefined {
  return unless(['ENOENT', 'ENOTDIR', 'EACCES'], () => statSync(path).mtimeMs);
}

function readOnce<T>(path: string, read: (query: Query) => T): T {
  // Loading compiles it, which a run of any other kind should not wait for.
  const { Database }: typeof Sqlite = createRequire(import.meta.url)('node-sqlite3-wasm');
  const folder = mkdtempSync(join(tmpdir(), 'wakeful-opencode-'));
  const link = join(folder, 'sessions.db');
  let database: Sqlite.Database | undefined;

  try {
    symlinkSync(path, link);
    unless(['ENOENT'], () => copyFileSync(`${path}-wal`, `${link}-wal`));
    const opened = new Database(link, { readOnly: true });
    database = opened;
    // Only so does it read a log without shared memory.
    opened.exec('PRAGMA locking_mode = EXCLUSIVE');
    return read((sql, ...values) => opened.all(sql, values) as never);
  } finally {
    database?.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { unless } from '../../../../libs/shared/platform/errors/system-error.ts';
import type { Warnings } from '../warnings.ts';
import { readDatabase } from './database.ts';

const ROOTS = 'SELECT id FROM session WHERE parent_id IS NULL AND time_updated >= ? ORDER BY time_created, id';

/** One session is named `<database>#<session id>`. */
export function parseSessionName(name: string): { database: string; id: string } | undefined {
  const [, database, id] = /^(.+)#(ses_\w+)$/s.exec(name) ?? [];
  return database && id ? { database, id } : undefined;
}

export function isDatabase(path: string): boolean {
  return /\.(?:db|sqlite3?)$/.test(path);
}

/** Where opencode keeps this user's sessions. A build from another channel has a file of its own. */
export function opencodeDatabases(env = process.env): string[] {
  const folder = resolve(env.XDG_DATA_HOME || join(homedir(), '.local/share'), 'opencode');
  if (env.OPENCODE_DB) return [resolve(folder, env.OPENCODE_DB)];

  const names = unless(['ENOENT', 'ENOTDIR', 'EACCES'], () => readdirSync(folder)) ?? [];
  return ['opencode.db', ...names.filter((name) => /^opencode-.+\.db$/.test(name))].map((name) => join(folder, name));
}

/** The names of those changed since then, oldest first. Sub-agents are left to their sessions. */
export function sessionsIn(database: string, warnings: Warnings, since = 0): string[] {
  if (!existsSync(database)) return [];

  const rows = readDatabase(database, warnings, (query) => query<{ id: string }>(ROOTS, since));
  return (rows ?? []).map(({ id }) => `${database}#${id}`);
}

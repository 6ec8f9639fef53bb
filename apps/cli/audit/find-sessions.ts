import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { findRuns } from '../../tree-monitor-worker/replay/find-runs.ts';
import type { Warnings } from '../../tree-monitor-worker/replay/warnings.ts';

const piSettings = z.object({ sessionDir: z.string().optional() });

/** Where Claude Code, Codex and pi keep this user's sessions. A variable that moves a host's folder replaces the usual one. */
export function sessionFolders(warnings: Warnings, env = process.env): string[] {
  const claude = env.CLAUDE_CONFIG_DIR || '~/.claude';
  const codex = ['sessions', 'archived_sessions'].map((name) => `${env.CODEX_HOME || '~/.codex'}/${name}`);
  const pi = env.PI_CODING_AGENT_DIR || '~/.pi/agent';
  const chosen = [join(expanded(pi), 'settings.json'), '.pi/settings.json'].map((file) => sessionDirIn(file, warnings));

  const folders = [`${claude}/projects`, ...codex, `${pi}/sessions`, env.PI_CODING_AGENT_SESSION_DIR, ...chosen];
  return [...new Set(folders.flatMap((folder) => (folder ? expanded(folder) : [])))];
}

/** Those written to since then, oldest first, so that a session comes before its forks. */
export function findSessions(folders: string[], since: number, warnings: Warnings): string[] {
  return findRuns(
    folders.filter((folder) => existsSync(folder)),
    warnings,
  )
    .flatMap((path) => {
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats && stats.mtimeMs >= since
        ? { path, madeAt: Math.min(stats.birthtimeMs || Infinity, stats.mtimeMs) }
        : [];
    })
    .sort((left, right) => left.madeAt - right.madeAt)
    .map(({ path }) => path);
}

function sessionDirIn(file: string, warnings: Warnings): string | undefined {
  if (!existsSync(file)) return undefined;

  try {
    return piSettings.safeParse(JSON.parse(readFileSync(file, 'utf8').trim())).data?.sessionDir;
  } catch (error) {
    // A syntax error quotes the file, which may hold keys.
    const cause = error instanceof SyntaxError ? 'It is not valid JSON.' : errorMessage(error);
    warnings.add(`Cannot read pi's sessionDir from ${file}. ${cause}`);
    return undefined;
  }
}

function expanded(path: string): string {
  return resolve(path.replace(/^~(?=\/|$)/, () => homedir()));
}

import { realpathSync, statSync } from 'node:fs';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { errorCode, unless } from '../../../libs/shared/platform/errors/system-error.ts';
import { isSubagentFile } from './claude-code/subagent-files.ts';
import { isSubagentRollout } from './codex/subagent-rollouts.ts';
import { jsonLinesUnder } from './folders.ts';
import { isDatabase, parseSessionName, sessionsIn } from './opencode/find-sessions.ts';
import type { Warnings } from './warnings.ts';

/** The files that are named, and those in the folders that are, each once. Sub-agents' files are left to their sessions. */
export function findRuns(paths: string[], warnings: Warnings): string[] {
  const files = paths.flatMap((path) => (isFolder(path) ? [...jsonLinesUnder(path, warnings)] : path));
  const byRealPath = new Map(files.map((path) => [unless(['ENOENT'], () => realpathSync(path)) ?? path, path]));
  return [...byRealPath.values()]
    .filter((path) => !isSubagentFile(path) && !isSubagentRollout(path))
    .flatMap((path) => (isDatabase(path) ? sessionsIn(path, warnings) : path));
}

export function isFolder(path: string): boolean {
  try {
    return statSync(parseSessionName(path)?.database ?? path).isDirectory();
  } catch (error) {
    throw new Failure(`Cannot read ${path} (${errorCode(error)}). Name a JSON Lines file, or a folder of them.`);
  }
}

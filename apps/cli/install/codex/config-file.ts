import { existsSync, mkdirSync, realpathSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { ParseError } from 'toml-eslint-parser';
import { Failure } from '../../../../libs/shared/platform/errors/failure.ts';
import { unless } from '../../../../libs/shared/platform/errors/system-error.ts';
import { textOf } from '../adapter-files.ts';
import { replaceContent } from '../replace-content.ts';

/** Changes one of Codex's config files. Gives the paths that it had to make, the outermost first. */
export function changeConfig(path: string, change: (text: string) => string): string[] {
  const before = textOf(path);
  const after = parsing(path, () => change(before ?? ''));
  if (after === (before ?? '')) return [];

  if (before !== undefined) {
    replaceContent(realpathSync(path), after);
    return [];
  }
  const folder = mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, after, { mode: 0o600 });
  return folder ? [folder, path] : [path];
}

/** Removes those of them that hold nothing again. */
export function removeIfEmpty(made: string[]): void {
  for (const path of made.toReversed().filter(existsSync)) {
    if (textOf(path) === '') rmSync(path);
    else unless(['ENOTEMPTY', 'EEXIST', 'ENOTDIR'], () => rmdirSync(path));
  }
}

/** The parser's message names a key at most, and never a value, which could be a secret. */
export function parsing<Result>(path: string, parse: () => Result): Result {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw new Failure(
      `${path} was left as it is. Line ${error.lineNumber}: ${error.message}. ` +
        'It must be valid TOML, with "plugins" and "hooks" as [tables] and not inline.',
    );
  }
}

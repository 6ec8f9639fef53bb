import { linkSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { UnreadableState } from '../errors/failure.ts';
import { unless } from '../errors/system-error.ts';
import { FILE_FORMAT } from '../format.ts';

type Fields = Record<string, unknown>;

/**
 * Undefined when there is no such file. `recognise` answers undefined for content that is not what it should be.
 * No such file belongs in a backup: `remedy` says what else to do about a damaged one.
 */
export function readStateFile<T>(
  file: string,
  recognise: (fields: Fields) => T | undefined,
  remedy = 'Remove it.',
): T | undefined {
  const json = unless(['ENOENT'], () => readFileSync(file, 'utf8'));
  if (json === undefined) return undefined;

  let fields: Fields | null;
  try {
    fields = JSON.parse(json);
  } catch {
    throw new UnreadableState(file, undefined, remedy);
  }

  const state = fields?.format === FILE_FORMAT ? recognise(fields) : undefined;
  if (state === undefined) throw new UnreadableState(file, { found: fields?.format, known: FILE_FORMAT }, remedy);
  return state;
}

export function formatState(fields: object): string {
  return `${JSON.stringify({ format: FILE_FORMAT, ...fields })}\n`;
}

/** A reader sees the old file or the new one, never a part. One that is not flushed may be empty after a power cut. */
export function writeStateFile(file: string, fields: object, { flush = true } = {}): void {
  writeFileSync(draftOf(file), formatState(fields), { mode: 0o600, flush });
  renameSync(draftOf(file), file);
}

/** Writes a file durably unless it exists. Of several processes that race to, one wins whole. */
export function createOnce(file: string, content: string): void {
  writeFileSync(draftOf(file), content, { mode: 0o600, flush: true });
  unless(['EEXIST'], () => linkSync(draftOf(file), file));
  rmSync(draftOf(file));
}

function draftOf(file: string): string {
  return `${file}.${process.pid}.draft`;
}

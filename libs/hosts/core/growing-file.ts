import { closeSync, openSync, readSync, statSync } from 'node:fs';

const NEWLINE = 0x0a;

/** Zero where there is no such file. */
export function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** The whole lines that were added to a host's transcript since `position`, which it moves. A half-written one waits. */
export function newLines(path: string, position: { offset: number }): string[] {
  const size = sizeOf(path);
  position.offset = Math.min(position.offset, size);
  if (size === position.offset) return [];

  const bytes = Buffer.alloc(size - position.offset);
  const descriptor = openSync(path, 'r');
  try {
    readSync(descriptor, bytes, { position: position.offset });
  } finally {
    closeSync(descriptor);
  }

  const end = bytes.lastIndexOf(NEWLINE) + 1;
  position.offset += end;
  return bytes.toString('utf8', 0, end).split('\n').filter(Boolean);
}

import { accessSync, chmodSync, chownSync, constants, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';

/** Keeps the file's owner and mode. A program that reads it meanwhile gets the old text or the new, never a part. */
export function replaceContent(file: string, text: string): void {
  accessSync(file, constants.W_OK);
  const { mode, uid, gid } = statSync(file);
  const draft = `${file}.${process.pid}.draft`;
  try {
    writeFileSync(draft, text, { mode: 0o600, flush: true });
    chownSync(draft, uid, gid);
    chmodSync(draft, mode);
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

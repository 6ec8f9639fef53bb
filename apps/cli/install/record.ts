import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';

export const RECORD = 'installed.json';

const recordSchema = z.object({
  node: z.string(),
  main: z.string(),
  /** The folders above ours that `install` made. Relative to ours, so that a project may be moved. */
  made: z.array(z.string()),
  /** What the host's `ConfigEdit` saved. */
  config: z.unknown().optional(),
});

/** What `install` keeps in an adapter's folder, for `--remove` and `doctor`. */
export type InstallRecord = z.output<typeof recordSchema>;

/** Undefined where an earlier version wrote the folder, or the record is damaged. Installing again writes a new one. */
export function readRecord(folder: string): InstallRecord | undefined {
  try {
    return recordSchema.parse(JSON.parse(readFileSync(join(folder, RECORD), 'utf8')));
  } catch {
    return undefined;
  }
}

import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { unless } from '../../../libs/shared/platform/errors/system-error.ts';
import { adapterFiles, asText } from './adapter-files.ts';
import type { Host, Target } from './host.ts';
import { type InstallRecord, RECORD, readRecord } from './record.ts';
import { THIS_RUNTIME } from './runtime.ts';

export async function writeAdapter(host: Host, target: Target): Promise<void> {
  const { folder } = target;
  const [existed, earlier] = [existsSync(folder), readRecord(folder)];
  const files = adapterFiles(host, target, THIS_RUNTIME);

  const missing = pathsOf(host, target)
    .flatMap(foldersAbove)
    .filter((path) => !existsSync(path));
  const made = [...new Set([...(earlier?.made ?? []), ...missing.map((path) => relative(folder, path))])];
  const record: InstallRecord = { ...THIS_RUNTIME, made, config: earlier?.config };

  try {
    files.set(join(folder, RECORD), asText(record));
    for (const [path, text] of files) writeWhole(path, text);
    removeOthers(folder, [...files.keys()]);

    if (!host.config) return;
    const config = await host.config.edit(target, earlier?.config);
    writeWhole(join(folder, RECORD), asText({ ...record, config }));
  } catch (error) {
    if (!existed) unless(['EACCES', 'EROFS', 'ENOTDIR'], () => removeFiles(host, target, made));
    throw error;
  }
}

export async function removeAdapter(host: Host, target: Target): Promise<void> {
  const record = readRecord(target.folder);
  await host.config?.undo(target, record?.config);
  removeFiles(host, target, record?.made ?? []);
}

/** The adapter's folder, and its file outside that if it has one. */
export function pathsOf(host: Host, target: Target): string[] {
  return host.outsideFile ? [host.outsideFile(target).path, target.folder] : [target.folder];
}

function removeFiles(host: Host, target: Target, made: string[]): void {
  const paths = pathsOf(host, target);
  for (const path of paths) rmSync(path, { recursive: true, force: true });

  // Deepest first. One that holds anything of the user's by now stays.
  const ours = new Set(made.map((path) => resolve(target.folder, path)));
  for (const folder of paths.flatMap(foldersAbove).filter((path) => ours.has(path))) {
    unless(['ENOTEMPTY', 'EEXIST', 'ENOENT', 'ENOTDIR'], () => rmdirSync(folder));
  }
}

/** A host that starts meanwhile reads the old file or the new one, never a part. */
function writeWhole(path: string, text: string): void {
  const draft = `${path}.${process.pid}.draft`;
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(draft, text);
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The host would still load what only an earlier version wrote. */
function removeOthers(folder: string, kept: string[]): void {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    if (kept.some((file) => file.startsWith(path + sep))) removeOthers(path, kept);
    else if (!kept.includes(path)) rmSync(path, { recursive: true, force: true });
  }
}

function foldersAbove(path: string): string[] {
  return path === dirname(path) ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

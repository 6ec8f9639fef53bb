import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A file that the children of one Claude Code share. */
export function pluginDataPath(extension: string): string {
  const folder = process.env.CLAUDE_PLUGIN_DATA;
  if (!folder) throw new Error('Claude Code runs this command for its plugin. Run: wakeful install claude-code');
  return join(folder, `${process.ppid}.${extension}`);
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Undefined where there is nothing. */
export function realPathOf(path: string): string | undefined {
  return existsSync(path) ? realpathSync(path) : undefined;
}

/** The folder itself, and each one above it. */
export function upFrom(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...upFrom(dirname(folder))];
}

export function isInside(path: string, folder: string): boolean {
  return upFrom(path).includes(folder);
}

/** By their names, or by where their links lead. */
export function isReallyInside(path: string, folder: string): boolean {
  return isInside(path, folder) || isInside(realPathOf(path) ?? path, realPathOf(folder) ?? folder);
}

import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Config } from '../../../libs/shared/config/config-schema.ts';
import type { FileSource } from '../../../libs/shared/monitors/resolve.ts';

/** The folders that hold monitor files, weakest first. Give no workspace for one that is not trusted. */
export function findFolders({ monitor }: Config, workspace?: string): [source: FileSource, path: string][] {
  const folders = monitor.plugin_dirs.map((plugin): [FileSource, string] => [
    'plugin',
    resolve(plugin.replace(/^~(?=\/)/, homedir), 'monitors'),
  ]);

  folders.push(['user', join(homedir(), '.claude/monitors')]);
  if (workspace !== undefined) folders.push(['workspace', resolve(workspace, '.claude/monitors')]);
  return folders;
}

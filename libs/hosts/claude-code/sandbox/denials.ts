import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { parseRule } from '../shell-rules.ts';
import { type Layer, limitsOf } from './layers.ts';
import type { FileSearch } from './patterns.ts';

export interface Denials {
  write: string[];
  read: string[];
  /** Files that no allowRead opens. */
  credentials: string[];
  variables: string[];
}

/** What any version of any layer denies. A relative path is denied in every folder that it may start from. */
export function denialsOf(layers: Layer[], flagRules: string[], projects: string[], search: FileSearch): Denials {
  const denials: Denials = { write: [], read: [], credentials: [], variables: [] };

  const expand = (entry: string, folders: string[]): string[] => {
    const isInHome = /^~(\/|$)/.test(entry);
    try {
      return (isInHome ? [homedir()] : folders).flatMap((folder) =>
        search.expand(folder, entry.slice(isInHome ? 1 : 0)),
      );
    } catch (error) {
      throw new Error(
        `Wakeful cannot apply the path ${JSON.stringify(entry)}, since ${(error as Error).message}. Name the files`,
      );
    }
  };

  // In a permission rule "//" is the root, "/" is the folder of the settings, and any other path starts in the project.
  const addRules = (rules: string[], own: string[]): void => {
    for (const { tool, content } of rules.map(parseRule)) {
      if ((tool !== 'Read' && tool !== 'Edit') || content === '' || content.startsWith('!')) continue;

      const folders = content.startsWith('//') ? ['/'] : content.startsWith('/') ? own : projects;
      denials[tool === 'Read' ? 'read' : 'write'].push(...expand(content, folders));
    }
  };

  for (const layer of layers) {
    const own = foldersOf(layer, projects);
    const expandAll = (entries: string[]): string[] =>
      entries.flatMap((entry) => expand(entry, entry.startsWith('/') ? ['/'] : own));

    for (const { sandbox, permissions } of limitsOf(layer)) {
      denials.write.push(...expandAll(sandbox.filesystem.denyWrite));
      denials.read.push(...expandAll(sandbox.filesystem.denyRead));
      denials.credentials.push(...expandAll(sandbox.credentials.files.map(({ path }) => path)));
      denials.variables.push(...sandbox.credentials.envVars.map(({ name }) => name));
      addRules(permissions.deny, own);
    }
  }
  addRules(flagRules, projects);
  return denials;
}

function foldersOf({ source, path }: Layer, projects: string[]): string[] {
  if (path === undefined) return projects;
  if (source === 'user') return [dirname(path)];
  return [...new Set([source === 'project' ? dirname(dirname(path)) : dirname(path), ...projects])];
}

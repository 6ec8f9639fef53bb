import { homedir } from 'node:os';
import { basename } from 'node:path';
import type { Launch } from '../launch.ts';
import { type Layer, type Limits, limitsOf } from './layers.ts';
import { absolutePathOf, hasWildcard } from './patterns.ts';

export interface Grants {
  /** Working directories besides the session's own. */
  folders: string[];
  write: string[];
  read: string[];
  /** The settings that may give Bash more than a watch gets. */
  skipped: string[];
}

/** What the settings open, where it is sure that Claude Code obeys them. */
export function grantsOf(layers: Layer[], launch: Launch): Grants {
  const obeyed = obeyedLayers(layers, launch);
  const skipped = new Set<string>();

  const granted = (name: string, listOf: (limits: Limits) => string[]): string[] =>
    layers.flatMap((layer) => {
      const lists = limitsOf(layer).map(listOf);
      return [...new Set(lists.flat())].flatMap((entry) => {
        const path = absolutePathOf(entry, homedir());
        const isSure = obeyed.includes(layer) && lists.every((list) => list.includes(entry));
        if (isSure && path && !hasWildcard(path)) return path;

        skipped.add(`${name} ${JSON.stringify(entry)}`);
        return [];
      });
    });

  const folders = granted('additionalDirectories', ({ permissions }) => permissions.additionalDirectories);
  const write = granted('allowWrite', ({ sandbox }) => sandbox.filesystem.allowWrite);
  const read = granted('allowRead', ({ sandbox }) => sandbox.filesystem.allowRead);

  for (const { sandbox, permissions } of layers.flatMap(limitsOf)) {
    if (sandbox.excludedCommands.length > 0) skipped.add('excludedCommands');
    if (sandbox.filesystem.disabled) skipped.add('filesystem.disabled');
    if (sandbox.credentials.preset === 'none') skipped.add('credentials.preset');
    if (permissions.allow.some((rule) => rule.startsWith('Edit('))) skipped.add('allow rules for Edit');
  }
  return { folders, write, read, skipped: [...skipped] };
}

/** Whether Claude Code obeys a project's grants depends on trust, which it does not show. */
function obeyedLayers(layers: Layer[], { isRestricted, hasManagedSettings }: Launch): Layer[] {
  if (isRestricted || hasManagedSettings) return [];

  const managed = layers.filter(({ source }) => source === 'managed');
  const isLocked = managed
    .flatMap(({ versions }) => versions)
    .some((settings) => settings.sandbox || settings.allowManagedPermissionRulesOnly);
  // Of several managed sources, one may replace the others.
  if (isLocked)
    return managed.length === 1 && basename(managed[0]?.path ?? '') === 'managed-settings.json' ? managed : [];

  const lastFlag = layers.findLast(({ source }) => source === 'flag');
  return layers.filter((layer) => layer.source === 'user' || layer === lastFlag);
}

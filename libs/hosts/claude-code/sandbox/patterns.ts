import { type Dirent, existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { RE2JS } from 're2js';
import { realPathOf } from '../paths.ts';

const MAX_FOLDERS = 50_000;
const WILDCARD = /\*+|\?|\[[^\]]+\]/g;
// A command can open no more than this process can.
const UNLISTABLE = ['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP'];

export interface Entry {
  name: string;
  path: string;
  isFolder: boolean;
  isLink: boolean;
}

export function hasWildcard(pattern: string): boolean {
  return pattern.search(WILDCARD) !== -1;
}

/** Undefined for a relative path. Everything below a folder is the folder. */
export function absolutePathOf(entry: string, home: string): string | undefined {
  const path = entry.replace(/^~(?=\/|$)/, () => home).replace(/\/\*\*\/?$/, '/');
  return path.startsWith('/') ? resolve(path) : undefined;
}

/** Finds the files that patterns name now, as Claude Code does for each command. It lists a folder only once. */
export class FileSearch {
  readonly #listings = new Map<string, Entry[]>();

  /** A pattern without a wildcard names its path, whether or not that exists. `folder` is taken as it is. */
  expand(folder: string, pattern: string): string[] {
    if (/[{}\\]/.test(pattern)) throw new Error('it has a brace or a backslash');

    const names = pattern.split('/').filter((name) => name !== '' && name !== '.');
    while (names.at(-1) === '**') names.pop();
    const literal = join(folder, ...names);
    if (!hasWildcard(pattern.replace(/(^|\/)\*\*\/?$/, ''))) return [literal];

    const matches = names.reduce((paths, name) => [...new Set(this.#step(paths, name))], [folder]);
    // Brackets may be part of a name.
    return [...new Set([...matches, literal])].filter(existsSync);
  }

  entriesOf(folder: string): Entry[] {
    const known = this.#listings.get(folder);
    if (known) return known;
    if (this.#listings.size >= MAX_FOLDERS) throw new Error(`it takes a search of over ${MAX_FOLDERS} folders`);

    const entries = list(folder).map((entry) => ({
      name: entry.name,
      path: join(folder, entry.name),
      isFolder: entry.isDirectory(),
      isLink: entry.isSymbolicLink(),
    }));
    this.#listings.set(folder, entries);
    return entries;
  }

  #step(folders: string[], name: string): string[] {
    if (name === '**') return this.#allFolders(folders);
    if (!hasWildcard(name)) return folders.map((folder) => join(folder, name));
    if (name.includes('**')) throw new Error('it has "**" inside a name');

    const matcher = matcherOf(name);
    const entries = folders.flatMap((folder) => this.entriesOf(folder));
    return entries.filter((entry) => matcher.matches(entry.name)).map(({ path }) => path);
  }

  /** Claude Code follows links here. Real paths keep a loop of them from being followed for ever. */
  #allFolders(tops: string[]): string[] {
    const found = new Set(tops.flatMap((top) => realPathOf(top) ?? []));
    for (const folder of found) {
      for (const { path, isFolder, isLink } of this.entriesOf(folder)) {
        if (isFolder) found.add(path);
        if (isLink && existsSync(`${path}/.`)) found.add(realPathOf(path) ?? path);
      }
    }
    return [...found];
  }
}

function list(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (UNLISTABLE.includes((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw error;
  }
}

/** Brackets stand for any one character, which can only deny more. */
function matcherOf(name: string): RE2JS {
  const wildcards = name.match(WILDCARD)?.map((wildcard) => (wildcard === '*' ? '.*' : '.')) ?? [];
  const pieces = name.split(WILDCARD).map((text, index) => RE2JS.quote(text) + (wildcards[index] ?? ''));
  return RE2JS.compile(pieces.join(''), RE2JS.DOTALL);
}

// Claude Code runs no other program's command in its sandbox on Linux, so its settings are mapped onto Wakeful's.

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { HostSandbox } from '../../../client/index.ts';
import type { Launch } from '../launch.ts';
import { isInside, isReallyInside } from '../paths.ts';
import { checkoutOf, mainCheckoutOf } from '../repository.ts';
import { alwaysHidden, credentialStores, protectedAround, protectedElsewhere } from './built-in-paths.ts';
import { denialsOf } from './denials.ts';
import { grantsOf } from './grants.ts';
import { type Layer, limitsOf } from './layers.ts';
import { noteOf } from './note.ts';
import { FileSearch } from './patterns.ts';

// The most that the service takes in one list.
const MAX_PATHS = 1_000;

export interface SessionFacts {
  layers: Layer[];
  launch: Launch;
  /** Where the paths of flags start. */
  startFolder: string;
  /** The session's working directory now. */
  project: string;
  /** Each that it has had. */
  projects: string[];
  configFolders: string[];
  /** Where the agent's shell is. */
  cwd: string;
  /** Claude Code keeps `blockReadsOutsideWorkingDirectories` until it exits. */
  blocksReads: boolean;
  /** Why some settings may be missing. */
  doubt?: string;
}

export type WatchSandbox =
  | { state: 'off' }
  | { state: 'refused'; reason: string }
  /** `note` says how it is stricter than Bash's. */
  | { state: 'mapped'; sandbox: HostSandbox; hiddenVariables: string[]; note: string };

/** The sandbox for a watch, which allows nothing that this session's Bash is denied. */
export function mapSandbox(facts: SessionFacts, platform: NodeJS.Platform = process.platform): WatchSandbox {
  const versions = facts.layers.flatMap((layer) => layer.versions);
  if (!versions.some(({ sandbox }) => sandbox?.enabled)) return { state: 'off' };

  try {
    if (platform !== 'linux') throw new Error("Wakeful's needs Linux. Use Bash for the command");
    if (facts.doubt) throw new Error(`its limits are not known. ${facts.doubt.replace(/\.$/, '')}`);
    if ([process.env, ...versions.map(({ env }) => env)].some(scrubsEnvironment)) {
      throw new Error('Wakeful cannot apply the limits of CLAUDE_CODE_SUBPROCESS_ENV_SCRUB. Use Bash for the command');
    }
    return mapLimits(facts);
  } catch (error) {
    return { state: 'refused', reason: `Claude Code's Bash has a sandbox, and ${(error as Error).message}.` };
  }
}

function mapLimits(facts: SessionFacts): WatchSandbox {
  const { layers, launch, startFolder, blocksReads } = facts;
  const search = new FileSearch();
  const fromFlags = (paths: string[]): string[] => paths.map((path) => resolve(startFolder, path));

  const { own, mayOpen } = workingFolderOf(facts);
  const grants = grantsOf(layers, launch);
  const denials = denialsOf(layers, launch.disallowed, unique([...facts.projects, ...own]), search);

  const folders = [...own, ...[...fromFlags(launch.addedFolders), ...grants.folders].filter(mayOpen)];
  const writableRoots = unique([...folders, ...grants.write.filter(mayOpen)]);

  const neverOpened = [...alwaysHidden(facts.configFolders), ...denials.credentials];
  const isReadLocked = layers.flatMap(limitsOf).some(({ sandbox }) => sandbox.filesystem.allowManagedReadPathsOnly);
  // Claude Code lets a command read where it may write, inside a folder that is hidden.
  const allowRead = unique([...grants.read, ...(isReadLocked ? [] : writableRoots)]).filter(
    (path) => existsSync(path) && !neverOpened.some((hidden) => isReallyInside(path, hidden)),
  );
  const stores = credentialStores().filter((store) => !grants.read.includes(store));
  const denyRead = unique([...neverOpened, ...stores, ...denials.read, ...(blocksReads ? [homedir()] : [])]);

  // What allowRead opens stays read-only, also inside a writable folder.
  const isWritable = (path: string): boolean => writableRoots.some((root) => isReallyInside(path, root));
  const hiddenInRoots = [...credentialStores(), ...denials.read].filter(isWritable);
  const reopened = grants.read.filter((path) => hiddenInRoots.some((hidden) => isReallyInside(path, hidden)));

  // Claude Code's own files come and go. Each change to these lists keeps input from the watches that already run.
  const overlapsRoot = (path: string): boolean =>
    isWritable(path) || writableRoots.some((root) => isReallyInside(root, path));
  const denyWrite = unique([
    ...protectedAround(folders, search),
    ...protectedElsewhere(search).filter((path) => overlapsRoot(path) && !own.some((folder) => isInside(folder, path))),
    ...layers.flatMap(({ source, path }) => (source === 'flag' && path) || []),
    ...reopened,
    ...fromFlags(launch.codePaths).filter(existsSync),
    ...denials.write,
  ]);

  if (Math.max(denyRead.length, denyWrite.length) > MAX_PATHS) {
    throw new Error(`it denies over ${MAX_PATHS} paths, which is too many for a watch. Deny their folders`);
  }

  const readableRoots = blocksReads ? allowRead : undefined;
  return {
    state: 'mapped',
    sandbox: {
      readableRoots,
      writableRoots,
      denyWrite,
      denyRead,
      allowRead,
      network: 'none',
      denyUserNamespaces: true,
    },
    hiddenVariables: unique(denials.variables),
    note: noteOf(writableRoots, grants.skipped, blocksReads),
  };
}

/** An agent in a worktree of its own writes there, and not in the checkout that the worktree belongs to. */
function workingFolderOf({ project, cwd }: SessionFacts): { own: string[]; mayOpen(path: string): boolean } {
  const [checkout, main] = [checkoutOf(cwd), mainCheckoutOf(cwd)];
  const isInWorktree = checkout !== main;
  const hasLeft = isInWorktree && checkout !== checkoutOf(project);

  return {
    own: hasLeft
      ? [checkout].filter((path) => isInside(path, `${mainCheckoutOf(project)}/.claude/worktrees`))
      : [project],
    mayOpen: (path) =>
      existsSync(path) &&
      !['/dev', '/proc'].some((special) => isReallyInside(path, special)) &&
      !(isInWorktree && (isReallyInside(path, main) || isReallyInside(main, path))),
  };
}

function scrubsEnvironment(env: Record<string, unknown> | undefined): boolean {
  return /^(1|true|yes|on)$/i.test(String(env?.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB).trim());
}

function unique(paths: string[]): string[] {
  return [...new Set(paths)].sort();
}

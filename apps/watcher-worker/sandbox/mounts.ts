import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { isCovered, isReadable, isWithin, isWritable, outermost, type SandboxPlan } from './plan.ts';

export interface Layout extends SandboxPlan {
  /** The system's own folders, which can always be read. */
  system: string[];
  /** The links by which roots were named. They are made again inside, so that those names work there too. */
  links: { at: string; target: string }[];
}

/** bubblewrap's arguments for the files that a command sees. A later mount covers an earlier one. */
export function mountArguments({ system, links, ...given }: Layout): string[] {
  const readable = outermost([...system, ...given.readable]);
  const plan = { ...given, readable };
  const { denyWrite, hidden, host: { denyRead = [], allowRead = [], fixed = [], entries = [] } = {} } = plan;

  const writable = plan.writable.filter((root) => !isCovered(root, denyWrite));
  const denied = denyWrite.filter((path) => isCovered(path, writable));
  const missingLinks = new Map(
    links.filter(({ at }) => !isCovered(at, readable)).map(({ at, target }) => [at, target]),
  );
  const overlapsHome = readable.some((root) => isWithin(hidden, root) || isWithin(root, hidden));

  // Another layer's root may lie inside a folder that is to be hidden. That root is then hidden in its place.
  const roots = readable
    .filter((path) => !isReadable(plan, path))
    .map((path) => ({ path, isFolder: statSync(path).isDirectory() }));
  const closed = [...denyRead, ...roots].filter(
    ({ path }) =>
      isCovered(path, readable) &&
      !isWithin(path, hidden) &&
      !isReadable(plan, path) &&
      (readable.includes(path) || isReadable(plan, dirname(path))),
  );
  const emptied = new Set(closed.filter(({ isFolder }) => isFolder).map(({ path }) => path));
  const closedPaths = closed.map(({ path }) => path);

  // A mount point cannot be renamed. Else a command could move a protected path's folder aside, and make a new one.
  const pinned = [...denied, ...closedPaths, ...fixed, hidden]
    .flatMap(foldersAbove)
    .filter((folder) => isCovered(folder, writable));

  const mountAt = (path: string): string[] => {
    if (emptied.has(path)) return ['--tmpfs', path];
    if (closedPaths.includes(path)) return ['--ro-bind', '/dev/null', path];
    if (!isReadable(plan, path)) return [];

    // An entry may go meanwhile, as a host's placeholder for a missing file does. Its folder is read-only without it.
    const suffix = fixed.includes(dirname(path)) ? '-try' : '';
    return [`${isWritable(plan, path) ? '--bind' : '--ro-bind'}${suffix}`, path, path];
  };
  const points = new Set([...writable, ...pinned, ...denied, ...closedPaths, ...allowRead, ...fixed, ...entries]);

  return [
    ...(isCovered('/tmp', readable) ? [] : ['--tmpfs', '/tmp']),
    ...readable.flatMap((root) => ['--ro-bind', root, root]),
    ...[...missingLinks].flatMap(([at, target]) => ['--symlink', target, at]),
    ...[...points].sort().flatMap(mountAt),
    ...(overlapsHome ? ['--tmpfs', hidden, '--remount-ro', hidden] : []),
    ...[...emptied].flatMap((folder) => ['--remount-ro', folder]),
    ...['--dev', '/dev', '--proc', '/proc'],
    // Else a write outside every root would seem to work, and go nowhere.
    ...(isCovered('/', readable) ? [] : ['--remount-ro', '/']),
  ];
}

function foldersAbove(path: string): string[] {
  return path === '/' ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

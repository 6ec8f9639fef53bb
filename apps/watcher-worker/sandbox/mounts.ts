import { dirname } from 'node:path';
import { isCovered, isWithin, outermost, type SandboxPlan } from './plan.ts';

export interface Layout extends SandboxPlan {
  /** The system's own folders, which can always be read. */
  system: string[];
  /** The links by which roots were named. They are made again inside, so that those names work there too. */
  links: { at: string; target: string }[];
}

/** bubblewrap's arguments for the files that a command sees. A later mount covers an earlier one. */
export function mountArguments({ system, links, denyWrite, hidden, ...plan }: Layout): string[] {
  const readable = outermost([...system, ...plan.readable]);
  const writable = plan.writable.filter((root) => !isCovered(root, denyWrite));
  const denied = denyWrite.filter((path) => isCovered(path, writable));
  const missingLinks = new Map(
    links.filter(({ at }) => !isCovered(at, readable)).map(({ at, target }) => [at, target]),
  );
  const overlapsHome = readable.some((root) => isWithin(hidden, root) || isWithin(root, hidden));

  // A mount point cannot be renamed. Else a command could move a protected path's folder aside, and make a new one.
  const pinned = [...denied, hidden].flatMap(foldersAbove).filter((folder) => isCovered(folder, writable));

  return [
    ...(isCovered('/tmp', readable) ? [] : ['--tmpfs', '/tmp']),
    ...readable.flatMap((root) => ['--ro-bind', root, root]),
    ...[...missingLinks].flatMap(([at, target]) => ['--symlink', target, at]),
    ...[...new Set([...writable, ...pinned])].sort().flatMap((root) => ['--bind', root, root]),
    ...denied.flatMap((path) => ['--ro-bind', path, path]),
    ...(overlapsHome ? ['--tmpfs', hidden, '--remount-ro', hidden] : []),
    ...['--dev', '/dev', '--proc', '/proc'],
    // Else a write outside every root would seem to work, and go nowhere.
    ...(isCovered('/', readable) ? [] : ['--remount-ro', '/']),
  ];
}

function foldersAbove(path: string): string[] {
  return path === '/' ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

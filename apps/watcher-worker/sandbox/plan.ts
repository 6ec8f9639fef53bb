import type { SandboxRules } from '../../../libs/shared/contract/conversations.ts';

/** What one command may do. Every path is real: it exists, and leads through no link. */
export interface SandboxPlan {
  /** It covers all that is writable. */
  readable: string[];
  writable: string[];
  denyWrite: string[];
  network: 'none' | 'all';
  /** The service's home folder, which no root opens. */
  hidden: string;
  host?: HostLimits;
}

/** What only a host's sandbox can ask for. */
export interface HostLimits {
  denyRead: { path: string; isFolder: boolean }[];
  allowRead: string[];
  /** Writable folders that are mounted read-only, so that nothing can be created, removed or renamed directly in them. */
  fixed: string[];
  /** What is in those, and stays writable. */
  entries: string[];
  denyUserNamespaces?: boolean;
}

/** What a sandbox allows where its rules say nothing. */
export const DEFAULT_RULES: SandboxRules = { readableRoots: ['/'], writableRoots: [], network: 'none' };

export function isWithin(path: string, root: string): boolean {
  return path === root || path.startsWith(root.endsWith('/') ? root : `${root}/`);
}

export function isCovered(path: string, roots: string[]): boolean {
  return roots.some((root) => isWithin(path, root));
}

export function isReadable({ readable, hidden, host }: SandboxPlan, path: string): boolean {
  const denied = host?.denyRead.map((entry) => entry.path) ?? [];
  return isCovered(path, readable) && !isWithin(path, hidden) && !isClosed(path, denied, host?.allowRead ?? []);
}

export function isWritable(plan: SandboxPlan, path: string): boolean {
  const { writable, denyWrite, host } = plan;
  const isOpen = isCovered(path, writable) && !isCovered(path, denyWrite);
  return isOpen && isReadable(plan, path) && !isClosed(path, host?.fixed ?? [], host?.entries ?? []);
}

/** The nearest of these paths decides, and a closed one on a tie. */
function isClosed(path: string, closed: string[], opened: string[]): boolean {
  const nearest = (roots: string[]): number =>
    Math.max(0, ...roots.filter((root) => isWithin(path, root)).map((root) => root.length));
  return nearest(closed) > 0 && nearest(closed) >= nearest(opened);
}

/** The fewest of these paths that cover them all. */
export function outermost(paths: string[]): string[] {
  const unique = [...new Set(paths)];
  return unique.filter((path) => !unique.some((other) => other !== path && isWithin(path, other)));
}

/** Allows only what every one of these rules allows. A field that is left out takes nothing away. */
export function intersect(layers: SandboxRules[], hidden: string): SandboxPlan {
  let [readable, writable] = [['/'], ['/']];
  for (const { readableRoots, writableRoots } of layers) {
    if (readableRoots) readable = common(readable, [...readableRoots, ...(writableRoots ?? [])]);
    if (writableRoots) writable = common(writable, writableRoots);
  }

  return {
    readable,
    writable: common(writable, readable),
    denyWrite: outermost(layers.flatMap(({ denyWrite = [] }) => denyWrite)),
    network: layers.some(({ network }) => network === 'none') ? 'none' : 'all',
    hidden,
  };
}

function common(left: string[], right: string[]): string[] {
  return outermost([
    ...left.filter((path) => isCovered(path, right)),
    ...right.filter((path) => isCovered(path, left)),
  ]);
}

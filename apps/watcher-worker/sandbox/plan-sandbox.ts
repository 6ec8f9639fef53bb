import { realpath } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import type { SandboxRules } from '../../../libs/shared/contract/conversations.ts';
import type { HostSandbox } from '../../../libs/shared/contract/host-sandbox.ts';
import { type Confinement, unavailable } from './bubblewrap.ts';
import { planHostLimits } from './host-limits.ts';
import { DEFAULT_RULES, intersect, isCovered, outermost } from './plan.ts';
import { follow, type Route } from './real-path.ts';

const PATH_FIELDS = ['readableRoots', 'writableRoots', 'denyWrite'] as const;

// No program runs without these. The last holds the resolver's settings, where systemd keeps them.
const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/etc', '/nix/store', '/run/systemd/resolve'];

interface Named extends Route {
  field: (typeof PATH_FIELDS)[number];
  given: string;
}

/** Works the rules out against this machine's files. Undefined where nobody asks for a sandbox. */
export async function planSandbox(
  configs: (SandboxRules | undefined)[],
  conversation: SandboxRules | undefined,
  home: string,
  host?: HostSandbox,
): Promise<Confinement | undefined> {
  const stated = configs.filter((rules) => rules !== undefined);
  // What a conversation leaves out is the config's, or else the default.
  const own =
    stated.length > 0
      ? [...stated.map(withDefaults), { writableRoots: stated[0]?.writableRoots, ...conversation }]
      : conversation && [withDefaults(conversation)];
  const layers = [...(own ?? []), ...(host ? [withDefaults({ ...host, denyWrite: [] })] : [])];
  if (layers.length === 0) return undefined;
  if (process.platform !== 'linux') throw unavailable('The sandbox needs Linux.');

  const named: Named[] = [];
  const realLayers = await Promise.all(layers.map((rules) => withRealPaths(rules, named)));
  const plan = intersect(realLayers, await realpath(home));

  // Commands of other conversations can write wherever the config allows, so links and programs there are not trusted.
  // A writable "/" is left out: it would rule out every path, and such a command can change anything already.
  const exposed = intersect(realLayers.slice(0, stated.length || 1), home).writable.filter((root) => root !== '/');
  for (const path of named) check(path, exposed, plan.writable);

  const system = (await Promise.all(SYSTEM.map(follow))).filter(({ problem }) => !problem);
  const searchPath = await Promise.all((process.env.PATH ?? '').split(':').filter(isAbsolute).map(follow));
  const hostsDenied = (await Promise.all((host?.denyWrite ?? []).map(follow))).filter(({ problem }) => !problem);
  const denyWrite = outermost([
    ...plan.denyWrite.filter((path) => !named.some(({ real, problem }) => problem && real === path)),
    ...hostsDenied.map(({ real }) => real),
  ]);
  return {
    ...plan,
    denyWrite,
    host: host && (await planHostLimits(host, { ...plan, denyWrite })),
    system: system.map(({ real }) => real),
    links: [...system, ...named].flatMap(({ links }) => links),
    searchPath: searchPath.map(({ real }) => real).filter((folder) => !isCovered(folder, exposed)),
  };
}

function withDefaults(rules: SandboxRules): SandboxRules {
  return { ...DEFAULT_RULES, ...rules };
}

async function withRealPaths(rules: SandboxRules, named: Named[]): Promise<SandboxRules> {
  const real = { ...rules };
  for (const field of PATH_FIELDS.filter((name) => rules[name])) {
    const paths = await Promise.all(
      (rules[field] ?? []).map(async (given) => ({ ...(await follow(given)), field, given })),
    );
    named.push(...paths);
    real[field] = paths.map((path) => path.real);
  }
  return real;
}

function check({ field, given, real, problem, links }: Named, exposed: string[], writable: string[]): void {
  const subject = `The sandbox's "${field}" has ${JSON.stringify(given)}`;

  if (field === 'writableRoots' && isCovered(real, ['/dev', '/proc'])) {
    throw unavailable(`${subject}, but the sandbox has a /dev and a /proc of its own. Take it off the list.`);
  }
  if (links.some(({ at }) => isCovered(at, exposed))) {
    throw unavailable(`${subject}, which leads through a link that a command could change. Name the real path.`);
  }
  // Only what exists can be mounted, so nothing could keep a command from making it.
  if (problem && (field !== 'denyWrite' || isCovered(real, writable))) {
    throw unavailable(`${subject}, which cannot be found (${problem}). Create it, or take it off the list.`);
  }
}

import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { HostSandbox } from '../../../libs/shared/contract/host-sandbox.ts';
import { unavailable } from './bubblewrap.ts';
import { type HostLimits, isCovered, type SandboxPlan } from './plan.ts';
import { follow, type Route } from './real-path.ts';

// Each entry is a mount, and bubblewrap takes 9,000 arguments.
const MAX_ENTRIES = 1_000;

/** Works out what only a host's sandbox can ask for. */
export async function planHostLimits(host: HostSandbox, plan: SandboxPlan): Promise<HostLimits> {
  const routesOf = (paths: string[] = []): Promise<Route[]> => Promise.all(paths.map(follow));
  const [denyWrite, denyRead, allowRead] = await Promise.all([
    routesOf(host.denyWrite),
    routesOf(host.denyRead),
    routesOf(host.allowRead),
  ]);
  const isWritable = (path: string): boolean => isCovered(path, plan.writable) && !isCovered(path, plan.denyWrite);

  const special = existing(denyRead).find((path) => path === '/' || isCovered(path, ['/dev', '/proc']));
  if (special) throw unavailable(`The host's sandbox hides ${JSON.stringify(special)}, which a watch's cannot hide.`);

  // Only what exists can be mounted, and a mount on a file is lost when an editor replaces the file. A link takes none.
  const unmountable = [...denyWrite, ...denyRead].flatMap(({ links }) => links.map(({ at }) => at));
  for (const { real } of denyWrite) if (!(await isFolder(real))) unmountable.push(real);
  const fixed = [...new Set(await Promise.all(unmountable.map(nearestFolderAbove)))].filter(isWritable);

  const entries = (await Promise.all(fixed.map(entriesOf))).flat();
  if (entries.length > MAX_ENTRIES) {
    const cause = `The sandbox must mount each entry of ${fixed.map((folder) => JSON.stringify(folder)).join(' and ')}`;
    throw unavailable(`${cause}, and there are over ${MAX_ENTRIES}. Move some into a folder.`);
  }

  // A link that a command has made must not open what it points to.
  const exceptions = allowRead.filter(({ links }) => !links.some(({ at }) => isCovered(at, plan.writable)));
  const hidden = existing(denyRead).map(async (path) => ({ path, isFolder: await isFolder(path) }));
  const { denyUserNamespaces } = host;
  return { denyRead: await Promise.all(hidden), allowRead: existing(exceptions), fixed, entries, denyUserNamespaces };
}

function existing(routes: Route[]): string[] {
  return routes.filter(({ problem }) => !problem).map(({ real }) => real);
}

function isFolder(path: string): Promise<boolean> {
  return stat(path).then(
    (found) => found.isDirectory(),
    () => false,
  );
}

async function nearestFolderAbove(path: string): Promise<string> {
  return (await isFolder(dirname(path))) ? dirname(path) : nearestFolderAbove(dirname(path));
}

/** Without links, since a mount would follow them. */
async function entriesOf(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  return entries.filter((entry) => entry.isFile() || entry.isDirectory()).map(({ name }) => join(folder, name));
}

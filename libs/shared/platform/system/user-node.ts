import { realpathSync } from 'node:fs';
import { delimiter } from 'node:path';
import { findProgram } from './find-program.ts';

const isInPackage = (path: string): boolean => path.includes('/node_modules/');

/**
 * The Node to name in a file that lasts. One that a project has as a dependency goes with its next install, so then it
 * is the first other one on PATH, if there is any.
 */
export function userNode(running: string = process.execPath, searchPath: string = process.env.PATH ?? ''): string {
  if (!isInPackage(running)) return running;

  const onPath = searchPath.split(delimiter).flatMap((folder) => findProgram('node', folder) ?? []);
  return onPath.map((path) => realpathSync(path)).find((path) => !isInPackage(path)) ?? running;
}

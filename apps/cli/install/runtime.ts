import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { userNode } from '../../../libs/shared/platform/system/user-node.ts';

/** A Node, and the script of a Wakeful's command. */
export interface Runtime {
  node: string;
  main: string;
}

export const THIS_RUNTIME: Runtime = {
  node: userNode(),
  main: fileURLToPath(new URL('../main.js', import.meta.url)),
};

const { engines } = createRequire(import.meta.url)('wakeful/package.json');

/** The oldest Node that runs Wakeful, as its major and minor version. */
export const OLDEST_NODE = engines.node.match(/\d+/g).slice(0, 2).map(Number) as [number, number];

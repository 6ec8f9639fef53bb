import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { shareSearches } from './share-searches.ts';

const COMMAND = fileURLToPath(new URL('../../../apps/cli/main.js', import.meta.url));

export interface Service {
  url: string;
  /** The host token. */
  token: string;
  /** True if it is on this computer, and so is sent the host's folder and environment. Default: false. */
  isLocal?: boolean;
}

export type FindService = (options: { mayStart: boolean; signal: AbortSignal }) => Promise<Service>;

export interface LocalServiceOptions {
  /** The local service runs on until `wakeful down`. Default: one that a host started stops with its last host. */
  lasting?: boolean;
  /** Where `WAKEFUL_URL` and the like are read, and all that a service which it starts gets. Default: this process's. */
  env?: Record<string, string | undefined>;
}

/** Finds the service at `WAKEFUL_URL`, or else the local one. Conversations that ask at one time share one search. */
export function localService(options: LocalServiceOptions = {}): FindService {
  return shareSearches(findLocalService(process.execPath, options));
}

/** Asks the package's own command, which knows the home folder, the secret and `WAKEFUL_URL`. */
export function findLocalService(node: string = process.execPath, options: LocalServiceOptions = {}): FindService {
  return async ({ mayStart, signal }) => {
    const args = [COMMAND, 'locate', ...(mayStart ? ['--start'] : []), ...(options.lasting ? ['--lasting'] : [])];
    // A preload or an inspector port of the host's must not pass to the service.
    const env = { ...(options.env ?? process.env), NODE_OPTIONS: undefined };

    try {
      return JSON.parse((await promisify(execFile)(node, args, { env, signal })).stdout);
    } catch (cause) {
      const { stderr = '', message } = cause as Error & { stderr?: string };
      throw new Error(/^wakeful: (.*)$/m.exec(stderr)?.[1] ?? message, { cause });
    }
  };
}

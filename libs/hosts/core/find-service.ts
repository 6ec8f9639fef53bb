import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const COMMAND = fileURLToPath(new URL('../../../apps/cli/main.js', import.meta.url));

export interface Service {
  url: string;
  /** The host token. */
  token: string;
  /** True if it is on this computer, and so is sent the host's folder and environment. Default: false. */
  isLocal?: boolean;
}

export type FindService = (options: { mayStart: boolean; signal: AbortSignal }) => Promise<Service>;

/**
 * Asks the package's own command, which knows the home folder, the secret and `WAKEFUL_URL`. A service that it starts
 * runs until the last process that asked for it has gone.
 */
export function findLocalService(node: string = process.execPath): FindService {
  return async ({ mayStart, signal }) => {
    const args = [COMMAND, 'locate', ...(mayStart ? ['--start'] : [])];
    // A preload or an inspector port of the host's must not pass to the service.
    const env = { ...process.env, NODE_OPTIONS: undefined };

    try {
      return JSON.parse((await promisify(execFile)(node, args, { env, signal })).stdout);
    } catch (cause) {
      const { stderr = '', message } = cause as Error & { stderr?: string };
      throw new Error(/^wakeful: (.*)$/m.exec(stderr)?.[1] ?? message, { cause });
    }
  };
}

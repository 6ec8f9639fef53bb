import { AppServer, type ListedHook } from '../../../../libs/hosts/codex/app-server.ts';
import { VERSION } from '../../../../libs/shared/platform/version.ts';
import type { Table } from './toml-tables.ts';

/** A plugin's hooks as the `codex` on PATH sees them in this folder, or why it could not say. */
export async function hooksOf(pluginId: string): Promise<ListedHook[] | Error> {
  try {
    const server = await AppServer.start(VERSION);
    const hooks = await server.listHooks(process.cwd()).finally(() => server.close());
    return hooks.filter((hook) => hook.pluginId === pluginId);
  } catch (error) {
    return error as Error;
  }
}

/** Codex skips any other without a word. */
export function runs({ enabled, trustStatus }: ListedHook): boolean {
  return enabled && (trustStatus === 'trusted' || trustStatus === 'managed');
}

/** What Codex's own review would save. One hash is of the hook, and one of all the plugin's files. */
export function trustTableOf({ key, currentHash }: ListedHook): Table {
  const [own = '', files] = currentHash.split('/');
  return {
    path: ['hooks', 'state', key],
    values: { trusted_hash: own, ...(files && { trusted_content_hash: files }) },
  };
}

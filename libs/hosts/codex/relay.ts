// Codex starts the plugin's server once more for each sub-agent. Those pass every call on to the root's, which holds the
// conversation. The socket is in Codex's own folder, where no sandboxed command can replace it.

import { once } from 'node:events';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { createServer, type IncomingMessage, request } from 'node:http';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { digest } from '../core/bound-event.ts';
import type { ToolResult } from '../core/index.ts';
import { refused } from '../core/watch-tools.ts';
import { codexHome } from './launch.ts';

const NAME_CHARS = 12;

/** A call of the plugin's server, by the model or by a hook. */
export interface ServerCall {
  name: string;
  input: Record<string, unknown>;
  meta: Record<string, unknown>;
}

/** Resolves with what closes it. */
export async function listenForSubAgents(
  sessionId: string,
  answer: (call: ServerCall) => Promise<ToolResult>,
): Promise<() => void> {
  const path = socketOf(sessionId);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  rmSync(path, { force: true });

  const server = createServer(async (incoming, response) => {
    const result = await json(incoming).then(
      (call) => answer(call as ServerCall),
      (error) => refused(error.message),
    );
    response.end(JSON.stringify(result));
  });
  await once(server.listen(path), 'listening');
  return () => server.close().closeAllConnections();
}

export function hasRoot(sessionId: string): boolean {
  return existsSync(socketOf(sessionId));
}

export async function askRoot(sessionId: string, call: ServerCall): Promise<ToolResult> {
  const outgoing = request({ socketPath: socketOf(sessionId), method: 'POST', agent: false });
  const [response] = (await once(outgoing.end(JSON.stringify(call)), 'response')) as [IncomingMessage];
  return (await json(response)) as ToolResult;
}

/** It is short, since a socket's path may have about 100 bytes. */
function socketOf(sessionId: string): string {
  return join(codexHome(), 'tmp/wakeful', digest(`${process.ppid} ${sessionId}`).slice(0, NAME_CHARS));
}

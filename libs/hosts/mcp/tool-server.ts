import { type CallToolResult, Server, type ServerContext, type Tool } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Tool as WatchTool } from '../../client/index.ts';
import { hintsOf, type ToolResult } from '../core/watch-tools.ts';

export type Request = ServerContext['mcpReq'];

export interface ToolServerOptions {
  version: string;
  /** For the model, as the client connects. */
  instructions?: string;
  list(): Promise<Tool[]>;
  call(name: string, input: Record<string, unknown>, request: Request): Promise<ToolResult>;
}

export interface ToolServer {
  toolsChanged(): void;
  close(): Promise<void>;
}

export function asMcpTool(tool: WatchTool): Tool {
  return { ...tool, annotations: hintsOf(tool.name) } as Tool;
}

export function handleTools(server: Server, { list, call }: Pick<ToolServerOptions, 'list' | 'call'>): void {
  server.setRequestHandler('tools/list', async () => ({ tools: await list() }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }): Promise<CallToolResult> => {
    const { text, isError } = await call(params.name, params.arguments ?? {}, mcpReq);
    return { content: [{ type: 'text', text }], isError };
  });
}

/** Serves tools over stdio. It is the low-level server, since the service checks the arguments and names the faults. */
export function serveTools({ version, instructions, list, call }: ToolServerOptions): ToolServer {
  let listed: Server | undefined;

  const handle = serveStdio(() => {
    const server = new Server(
      { name: 'wakeful', version },
      { capabilities: { tools: { listChanged: true } }, instructions },
    );

    const listAndNote = async (): Promise<Tool[]> => {
      const tools = await list();
      listed = server;
      return tools;
    };
    handleTools(server, { list: listAndNote, call });
    return server;
  });

  return {
    // It fails only for a client that has gone.
    toolsChanged: () => void Promise.allSettled([listed?.sendToolListChanged()]),
    close: () => handle.close(),
  };
}

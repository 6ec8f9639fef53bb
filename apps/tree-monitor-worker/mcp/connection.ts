import { Client, type ContentBlock, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Config } from '../../../libs/shared/config/config-schema.ts';
import { VERSION } from '../../../libs/shared/version.ts';
import type { ServedTool } from './tool-servers.ts';

type Server = Config['mcpServers'][string];

export interface Connection {
  tools(signal: AbortSignal, timeoutMs: number): Promise<ServedTool[]>;
  close(): Promise<void>;
}

export async function connect(name: string, server: Server, closing: AbortSignal): Promise<Connection> {
  closing.throwIfAborted();
  const client = new Client({ name: 'wakeful', version: VERSION });
  await client.connect(transportFor(server), { signal: closing }).catch(async (error: unknown) => {
    await client.close();
    throw error;
  });

  const call = async (tool: string, input: unknown, signal: AbortSignal): Promise<string> => {
    const result = await client.callTool({ name: tool, arguments: input as Record<string, unknown> }, { signal });
    const text = result.content.map(textOf).join('\n');
    return `${result.isError ? 'The tool failed: ' : ''}${text || JSON.stringify(result.structuredContent ?? '')}`;
  };

  return {
    async tools(signal, timeoutMs) {
      const { tools } = await client.listTools(undefined, { signal, timeout: timeoutMs });
      return tools.map((tool) => ({
        name: `mcp__${name}__${tool.name}`,
        description: tool.description ?? '',
        inputSchema: tool.inputSchema,
        call: (input, callSignal) => call(tool.name, input, callSignal),
      }));
    },
    close: () => client.close(),
  };
}

function textOf(part: ContentBlock): string {
  if (part.type === 'text') return part.text;
  return part.type === 'resource' && 'text' in part.resource ? part.resource.text : `[${part.type} left out]`;
}

function transportFor({ url, headers, command = '', args, cwd, env }: Server): Transport {
  if (url)
    return new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: expanded(headers), redirect: 'error' },
    });

  // It inherits only a few harmless variables. Its stderr may quote the tree, and so is not logged.
  return new StdioClientTransport({ command, args, cwd, env: expanded(env), stderr: 'ignore' });
}

function expanded(values: Record<string, string>): Record<string, string> {
  const lookUp = (_match: string, variable: string): string => {
    const value = process.env[variable];
    if (value === undefined) throw new Error(`${variable} is not set in Wakeful's environment`);
    return value;
  };
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, value.replace(/\$\{(\w+)\}/g, lookUp)]));
}

import type { Config } from '../../../libs/shared/config/config-schema.ts';
import { errorMessage } from '../../../libs/shared/errors/system-error.ts';
import { matchesId } from '../../../libs/shared/monitors/patterns.ts';
import { printOf } from '../../../libs/shared/tree/kept-text.ts';
import { LookFailure } from '../look/look-failure.ts';
import type { ToolSpec } from '../models/model.ts';
import type { Connection } from './connection.ts';

export interface ServedTool extends ToolSpec {
  call(input: unknown, signal: AbortSignal): Promise<string>;
}

/** The MCP servers of the config. Each is connected when a monitor first needs it, and again if it has gone. */
export class ToolServers {
  readonly #servers: Config['mcpServers'];
  readonly #listTimeoutMs: number;
  readonly #connections = new Map<string, Promise<Connection>>();
  readonly #closing = new AbortController();

  constructor({ mcpServers, monitor }: Config) {
    this.#servers = mcpServers;
    // Within the look's own limit, so that a server which hangs is named, and replaced.
    this.#listTimeoutMs = (monitor.llm_call_timeout * 1_000) / 2;
  }

  /** The tools whose ids these patterns allow, and no other. */
  async allowed(patterns: string[], signal: AbortSignal): Promise<ServedTool[]> {
    const needed = Object.keys(this.#servers).filter((name) => patterns.some((one) => mayMatch(one, `mcp__${name}__`)));
    const tools = (await Promise.all(needed.map((name) => this.#toolsOf(name, signal)))).flat();

    return tools
      .filter(({ name }) => patterns.some((pattern) => matchesId(pattern, name)))
      .map((tool) => ({ ...tool, name: nameForModel(tool.name) }))
      .sort((left, right) => (left.name < right.name ? -1 : 1));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled([...this.#connections.values()].map(async (connection) => (await connection).close()));
  }

  async #toolsOf(name: string, signal: AbortSignal): Promise<ServedTool[]> {
    const connecting = this.#connections.get(name) ?? this.#connect(name);
    try {
      return await (await connecting).tools(signal, this.#listTimeoutMs);
    } catch (error) {
      signal.throwIfAborted();
      if (this.#connections.get(name) === connecting) this.#connections.delete(name);
      void connecting.then((connection) => connection.close()).catch(() => undefined);
      throw new LookFailure(
        'tool_server_error',
        `Check mcpServers.${name} in the config. It failed: ${errorMessage(error)}`,
      );
    }
  }

  #connect(name: string): Promise<Connection> {
    const server = this.#servers[name] as Config['mcpServers'][string];
    const connecting = import('./connection.ts').then(({ connect }) => connect(name, server, this.#closing.signal));
    this.#connections.set(name, connecting);
    return connecting;
  }
}

/** Providers take only short, plain names. One that has to change gets a mark, so that it stays unlike any other. */
function nameForModel(id: string): string {
  if (/^[\w-]{1,64}$/.test(id)) return id;
  return `${id.replace(/[^\w-]/g, '_').slice(0, 55)}_${printOf(id).slice(0, 8)}`;
}

/** False where the pattern's plain beginning rules the prefix out, so that the server need not be started. */
function mayMatch(pattern: string, prefix: string): boolean {
  const [plain = ''] = pattern.includes('|') ? [] : (/^(?:[\w-](?![*?{]))*/.exec(pattern) ?? []);
  return plain.startsWith(prefix) || prefix.startsWith(plain);
}

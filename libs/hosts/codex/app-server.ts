import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { WebSocket } from 'ws';
import { unlessAborted } from '../core/waiting.ts';

const REQUEST_TIMEOUT_MS = 15_000;

/** A row of `hooks/list`. */
export interface ListedHook {
  key: string;
  eventName: string;
  matcher: string | null;
  pluginId: string | null;
  enabled: boolean;
  currentHash: string;
  trustStatus: 'managed' | 'untrusted' | 'trusted' | 'modified';
}

interface Transport {
  send(text: string): void;
  close(): void;
}

interface Reply {
  id?: number;
  method?: string;
  result?: unknown;
  error?: { message: string };
}

/** A client of Codex's app server. It subscribes to no thread, so Codex asks it for no approval, and still unloads them. */
export class AppServer {
  readonly #transport: Transport;
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #lastId = 0;
  #endedBy: string | undefined;

  private constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Joins the daemon that listens there. */
  static async connect(path: string, version: string): Promise<AppServer> {
    // Codex makes it a link to a short path, since a socket's own may have about 100 bytes.
    const createConnection = (): ReturnType<typeof connect> => connect(realpathSync(path));
    const options = { createConnection, perMessageDeflate: false, handshakeTimeout: REQUEST_TIMEOUT_MS };
    const socket = new WebSocket('ws://localhost/', options);

    const server = new AppServer({ send: (text) => socket.send(text), close: () => socket.terminate() });
    socket.on('message', (data) => server.#receive(String(data)));
    socket.on('error', ({ message }) => server.#end(message)).on('close', () => server.#end('It has hung up.'));
    await once(socket, 'open');
    return server.#initialize(version);
  }

  /** Runs one of its own, with the `codex` on PATH, until it is closed. */
  static async start(version: string): Promise<AppServer> {
    const child = spawn('codex', ['app-server'], { stdio: ['pipe', 'pipe', 'ignore'] });
    const server = new AppServer({ send: (text) => child.stdin.write(`${text}\n`), close: () => child.kill() });
    createInterface({ input: child.stdout }).on('line', (line) => server.#receive(line));
    child.stdin.on('error', ({ message }) => server.#end(message));
    child.on('close', (code) => server.#end(`It has exited with code ${code}.`));
    await once(child, 'spawn');
    return server.#initialize(version);
  }

  get isOpen(): boolean {
    return this.#endedBy === undefined;
  }

  async request<Result>(method: string, params?: object): Promise<Result> {
    const id = ++this.#lastId;
    const answered = new Promise<Reply>((resolve) => this.#waiting.set(id, resolve));
    if (this.#endedBy) this.#end(this.#endedBy);
    else this.#transport.send(JSON.stringify({ id, method, params }));

    const { result, error } = await unlessAborted(AbortSignal.timeout(REQUEST_TIMEOUT_MS), answered).finally(() =>
      this.#waiting.delete(id),
    );
    if (error) throw new Error(`Codex's app server failed at ${method}. ${error.message}`);
    return result as Result;
  }

  /** Those of every source that holds in this folder. */
  async listHooks(cwd: string): Promise<ListedHook[]> {
    const { data } = await this.request<{ data: { hooks: ListedHook[] }[] }>('hooks/list', { cwds: [cwd] });
    return data.flatMap(({ hooks }) => hooks);
  }

  close(): void {
    this.#transport.close();
  }

  async #initialize(version: string): Promise<AppServer> {
    try {
      const clientInfo = { name: 'wakeful', version };
      await this.request('initialize', { clientInfo, capabilities: { experimentalApi: true } });
      this.#transport.send(JSON.stringify({ method: 'initialized' }));
      return this;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  #receive(text: string): void {
    try {
      const reply: Reply = JSON.parse(text);
      if (reply.id !== undefined && !reply.method) this.#waiting.get(reply.id)?.(reply);
    } catch {
      this.#end('It does not speak JSON.');
    }
  }

  #end(message: string): void {
    this.#endedBy ??= message;
    for (const answer of this.#waiting.values()) answer({ error: { message: this.#endedBy } });
  }
}

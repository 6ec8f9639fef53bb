import { AppServer } from './app-server.ts';
import { NAMESPACE } from './plugin.ts';

/** What the adapter asks of the daemon that runs its threads. */
export class Daemon {
  readonly #socket: string;
  readonly #version: string;
  #connecting: Promise<AppServer | undefined> = Promise.resolve(undefined);

  constructor(socket: string, version: string) {
    this.#socket = socket;
    this.#version = version;
  }

  /** The open connection, or a new one. */
  connect(): Promise<AppServer> {
    const connecting = this.#connecting.then((server) =>
      server?.isOpen ? server : AppServer.connect(this.#socket, this.#version),
    );
    this.#connecting = connecting.catch(() => undefined);
    return connecting;
  }

  /**
   * Starts a turn, or joins the one that runs, and gives its id. The model reads `wakes` as the output of a tool, which
   * has no more authority than any other, and which the terminal does not show.
   */
  async startTurn(threadId: string, wakes?: string): Promise<string> {
    const toolOutput = wakes && { name: 'Monitor', namespace: NAMESPACE, output: wakes };
    const server = await this.connect();
    return (await server.request<{ turn: { id: string } }>('turn/start', { threadId, input: [], toolOutput })).turn.id;
  }

  /** Adds a message to the history, in the role that a hook's context has too. */
  async addDeveloperMessage(threadId: string, text: string): Promise<void> {
    const item = { type: 'message', role: 'developer', content: [{ type: 'input_text', text }] };
    await (await this.connect()).request('thread/inject_items', { threadId, items: [item] });
  }

  async titleOf(threadId: string): Promise<string | null> {
    const server = await this.connect();
    return (await server.request<{ thread: { name: string | null } }>('thread/read', { threadId })).thread.name;
  }

  async interrupt(threadId: string, turnId: string): Promise<void> {
    await (await this.connect()).request('turn/interrupt', { threadId, turnId });
  }
}

import type { HostedAgent } from '../core/index.ts';
import type { Hook } from './plugin.ts';
import { readHeader, Thread } from './thread.ts';

const READ_EVERY_MS = 50;

/** A session's threads. It follows the rollouts of those that are in a turn. */
export class Threads {
  readonly root: Thread;
  readonly #onTyped: (text: string) => void;
  readonly #subAgents = new Map<string, Thread>();
  readonly #timer = setInterval(() => this.#read(), READ_EVERY_MS).unref();

  /** `onTyped` hears what an agent has typed to a command that runs. Codex has no hook for that. */
  constructor(root: HostedAgent, threadId: string, path: string | null, onTyped: (text: string) => void) {
    this.#onTyped = onTyped;
    this.root = new Thread(threadId, root, path, onTyped);
  }

  get(threadId: string): Thread | undefined {
    return threadId === this.root.id ? this.root : this.#subAgents.get(threadId);
  }

  /** The thread of a hook, with all that has happened before the hook reported. */
  enter(threadId: string, { turn_id: turnId, transcript_path: path }: Hook): Thread {
    this.#read();
    const thread = this.get(threadId) ?? this.#startSubAgent(threadId, path);
    thread.read();

    // The hook of an interrupt may come after the line that ends its turn.
    if (turnId !== thread.lastTurnId) thread.turnId = turnId;
    return thread;
  }

  close(): void {
    clearInterval(this.#timer);
    this.#read();
  }

  #read(): void {
    for (const thread of [this.root, ...this.#subAgents.values()]) {
      if (thread.turnId !== undefined) thread.read();
      if (thread.turnId === undefined) this.#subAgents.delete(thread.id);
    }
  }

  /** Its task is its first prompt. Where Codex encrypts that, the name that its parent gave it must do. */
  #startSubAgent(id: string, path: string | null): Thread {
    const header = path ? readHeader(path) : undefined;
    const parent = this.get(header?.parent_thread_id ?? '') ?? this.root;
    const about = { id, agentType: header?.agent_role ?? undefined, task: header?.agent_path ?? undefined };

    const thread = new Thread(id, parent.agent.startSubAgent(about), path, this.#onTyped);
    this.#subAgents.set(id, thread);
    return thread;
  }
}

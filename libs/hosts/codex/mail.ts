import { describeDirectives } from '../core/agent-message.ts';
import type { Handover, HostedAgent, TakeOptions } from '../core/index.ts';
import type { Daemon } from './daemon.ts';
import type { Thread } from './thread.ts';

// Codex cuts the middle out of a tool's output past 3,000 tokens or more, by the model. What does not fit comes next.
const MAX_HANDOVER_CHARS = 10_000;

/**
 * Brings agents their mail. The root's wakes go through the daemon, as a tool's output. All else is a hook's context:
 * Codex takes no input for a sub-agent, and a monitor's message must weigh more than a tool's output does.
 */
export class Mail {
  readonly #daemon: Daemon | undefined;
  readonly #onNotice: (text: string) => void;
  #sending: Promise<void> = Promise.resolve();

  constructor(daemon: Daemon | undefined, onNotice: (text: string) => void) {
    this.#daemon = daemon;
    this.#onNotice = onNotice;
  }

  /** Resolves once nothing is on its way to the daemon. */
  get settled(): Promise<void> {
    return this.#sending;
  }

  /** Starts a turn of the root, if it is idle and has mail. */
  wake(root: Thread): Promise<void> {
    return this.#send(async (daemon) => {
      if (root.turnId !== undefined || !root.agent.hasMail) return;

      const wakes = this.#take(root, { wakesOnly: true });
      const directives = root.agent.hasMail && !wakes ? this.#take(root) : undefined;
      if (directives) await daemon.addDeveloperMessage(root.id, directives.text);

      const turnId = await daemon.startTurn(root.id, wakes?.text);
      // Input that joins a turn in the moment of its ending is saved, and not answered.
      root.turnId ??= turnId === root.lastTurnId ? await daemon.startTurn(root.id) : turnId;
    });
  }

  /** Has the root's wakes join its turn. Call it only from a hook that a further call of the model is sure to follow. */
  async steer(root: Thread): Promise<void> {
    if (!root.agent.hasMail) return;

    await this.#send(async (daemon) => {
      const wakes = this.#take(root, { wakesOnly: true });
      if (wakes) await daemon.startTurn(root.id, wakes.text);
    });
  }

  /** What a hook should add to the context of this thread's next step. */
  takeContext(thread: Thread): string | undefined {
    return this.#take(thread)?.text;
  }

  #take(thread: Thread, options?: TakeOptions): Handover | undefined {
    const handover = takeSome(thread.agent, options);
    if (!handover) return undefined;

    thread.handovers.push(handover.id);
    // The user would else see a refused tool or a turn of its own accord, and not who caused it.
    for (const line of describeDirectives(handover.deliveries)) this.#onNotice(line);
    return handover;
  }

  /** One at a time, and nothing is taken before the daemon is known to listen. */
  #send(work: (daemon: Daemon) => Promise<void>): Promise<void> {
    const daemon = this.#daemon;
    if (!daemon) return this.#sending;

    this.#sending = this.#sending
      .then(() => daemon.connect())
      .then(() => work(daemon))
      .catch((error: Error) => this.#onNotice(`Wakeful could not wake this session. ${error.message}`));
    return this.#sending;
  }
}

function takeSome(agent: HostedAgent, options: TakeOptions = {}): Handover | undefined {
  return agent.take({ ...options, maxChars: MAX_HANDOVER_CHARS }) ?? agent.take(options);
}

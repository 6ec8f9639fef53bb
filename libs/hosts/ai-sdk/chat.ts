import { randomUUID } from 'node:crypto';
import type { AgentCallParameters, ModelMessage, ToolSet } from 'ai';
import type { TerminationResult } from '../../client/index.ts';
import { type CloseOptions, HostedConversation } from '../core/index.ts';
import { lastUserText } from './activity.ts';
import { instrument } from './instrument.ts';
import { type Scope, type Settings, withStop } from './scope.ts';
import { findShell } from './shell-rules.ts';
import { Transcript } from './transcript.ts';
import type { Answered, ConnectOptions, SendOptions, Terminated, Unprompted } from './types.ts';

/** One conversation with an agent. It keeps the messages, and runs one turn at a time. */
export class Chat<Tools extends ToolSet = ToolSet> {
  readonly id: string;
  readonly #settings: Settings;
  readonly #options: ConnectOptions;
  readonly #transcript: Transcript;
  readonly #stopping = new AbortController();
  readonly #scope: Scope;
  #queue: Promise<unknown> = Promise.resolve();
  #turnsQueued = 0;
  #sendsWaiting = 0;

  private constructor(settings: Settings, options: ConnectOptions) {
    const {
      id = randomUUID(),
      service,
      onNotice,
      onWatches,
      shell = findShell(settings.tools),
      workdir,
      env,
    } = options;
    this.id = id;
    this.#settings = settings;
    this.#options = options;
    this.#transcript = new Transcript(options.history ?? []);

    const context = { agentType: settings.id, tools: Object.keys(settings.tools ?? {}), model: modelName(settings) };
    const conversation = new HostedConversation({
      id,
      service,
      onNotice,
      onWatches,
      settings: { channel: 'ai-sdk', ...options.settings, context: { ...context, ...options.settings?.context } },
      onMail: () => this.#wake(),
      onTerminate: (result) => this.#terminate(result),
    });

    const stopped = this.#stopping.signal;
    this.#scope = { conversation, agent: conversation.root, stopped, shell, mayWatch: true, workdir, env };
  }

  /** @internal */
  static async open(settings: Settings, options: ConnectOptions): Promise<Chat> {
    const chat = new Chat(settings, options);
    await chat.#scope.conversation.ready;
    return chat;
  }

  /** What to show and to save: no wake, no directive and no silent answer is in it. */
  get history(): ModelMessage[] {
    return [...this.#transcript.forUser];
  }

  /** Runs a turn for the user, after any that is under way. Messages may also answer a request for approval. */
  async send<Exception = Record<string, unknown>>(
    prompt: string | ModelMessage[],
    options: SendOptions<Tools> = {},
  ): Promise<Answered<Tools> | Terminated<Exception>> {
    const messages: ModelMessage[] = typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;

    this.#sendsWaiting++;
    try {
      const turn = await this.#enqueue(async () => {
        this.#stopping.signal.throwIfAborted();
        options.abortSignal?.throwIfAborted();
        if (this.#transcript.hasOpenCall && messages[0]?.role !== 'tool') {
          throw new Error('A tool call waits for its approval or result. Send that first, as a "tool" message.');
        }

        for (const message of messages) this.#transcript.addResponse(message);
        this.#scope.agent.beginTurn(lastUserText(messages));
        return this.#run(options as unknown as SendOptions);
      });
      return turn as Answered<Tools>;
    } catch (error) {
      const { termination } = this.#scope.conversation;
      if (termination) return terminated(termination) as Terminated<Exception>;
      throw error;
    } finally {
      this.#sendsWaiting--;
    }
  }

  /** Stops any turn, and ends the conversation with its watches. */
  close(options?: CloseOptions): Promise<void> {
    this.#stopping.abort(new Error('The chat has been closed.'));
    return this.#scope.conversation.close(options);
  }

  #enqueue<T>(turn: () => Promise<T>): Promise<T> {
    this.#turnsQueued++;
    const done = this.#queue.then(turn).finally(() => {
      this.#turnsQueued--;
      this.#wake();
    });
    this.#queue = Promise.allSettled([done]);
    return done;
  }

  #wake(): void {
    const { agent, stopped } = this.#scope;
    if (this.#turnsQueued > 0 || stopped.aborted || this.#transcript.hasOpenCall) return;

    const handover = agent.take();
    if (!handover) return;

    this.#transcript.addHandover({ role: 'user', content: handover.text });
    agent.confirm(handover.id);
    this.#enqueue(() => this.#run({})).then(
      (turn) => this.#options.onTurn(turn),
      (error: unknown) => stopped.aborted || this.#options.onTurn({ type: 'failed', error }),
    );
  }

  async #run({ abortSignal, onStream }: SendOptions): Promise<Unprompted> {
    const { agent, stopped } = this.#scope;
    const call = {
      ...this.#options.call,
      messages: [...this.#transcript.forModel],
      abortSignal: withStop(this.#scope, abortSignal),
    } as AgentCallParameters<never, ToolSet>;

    const answer = async (): Promise<Answered> => {
      const running = instrument(this.#settings, this.#scope, this.#transcript);
      if (!onStream) {
        const result = await running.generate(call);
        return { type: 'answered', text: result.text, result };
      }

      const result = await running.stream(call);
      const [text] = await Promise.all([result.text, onStream(result)]);
      return { type: 'answered', text, result };
    };

    let text: string | undefined;
    try {
      const turn = await unlessAborted(stopped, answer());
      text = turn.text;
      if (!agent.isSilent(text)) return turn;

      this.#transcript.hideAnswer();
      return { type: 'silent' };
    } finally {
      agent.endTurn(text);
    }
  }

  #terminate(result: TerminationResult): void {
    this.#stopping.abort(new Error(result.message));
    if (this.#sendsWaiting === 0) this.#options.onTurn(terminated(result));
  }
}

function terminated(result: TerminationResult): Terminated {
  return { type: 'terminated', ...result, output: result.exception };
}

/** A tool that ignores its signal must not keep the caller waiting. */
function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** As `provider/model`, for monitors that name no model of their own. */
function modelName({ model }: Settings): string {
  return typeof model === 'string' ? model : `${model.provider.split('.')[0]}/${model.modelId}`;
}

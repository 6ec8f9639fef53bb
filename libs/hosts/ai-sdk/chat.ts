import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { ModelMessage, ToolSet } from 'ai';
import type { Delivery, Hold, Receipt, TerminationResult } from '../../client/index.ts';
import { describeHold } from '../core/agent-message.ts';
import {
  type AwaitedWatch,
  type CloseOptions,
  HostedConversation,
  type Totals,
  type WebhookRequest,
} from '../core/index.ts';
import { labelOf } from '../core/label.ts';
import { unlessAborted } from '../core/waiting.ts';
import { lastUserText } from './activity.ts';
import { NoAnswer, noAnswerIn } from './no-answer.ts';
import { tellOfProviderTools } from './provider-tools.ts';
import { ReasoningFilter } from './reasoning-filter.ts';
import { runRoot } from './run-root.ts';
import type { Scope, Settings } from './scope.ts';
import { findShell } from './shell-rules.ts';
import { Transcript } from './transcript.ts';
import type { Answered, ChatOptions, Held, SendOptions, Terminated, Unprompted } from './types.ts';
import { modelName } from './usage.ts';
import { WaitingSend } from './waiting-send.ts';

/** One conversation with an agent. It keeps the messages, and runs one turn at a time. */
export class Chat<Tools extends ToolSet = ToolSet, WhenHeld extends Held = never> {
  readonly id: string;
  readonly #settings: Settings;
  readonly #options: ChatOptions;
  readonly #transcript: Transcript;
  readonly #reasoning = new ReasoningFilter();
  readonly #stopping = new AbortController();
  readonly #scope: Scope;
  readonly #sends = new Set<WaitingSend>();
  #queue: Promise<unknown> = Promise.resolve();
  #turnsQueued = 0;
  #running: AbortController | undefined;
  /** When the latest hold began that the program has been given as a turn, or found on connecting. */
  #holdTold: string | undefined;
  #isOpen = false;
  /** The running turn's answer, once it has one. */
  #answer: string | undefined;

  private constructor(settings: Settings, options: ChatOptions) {
    const {
      id = randomUUID(),
      webhook,
      awaited,
      monitors,
      service,
      onNotice,
      onGuards,
      onWatches,
      onAwaited,
    } = options;
    const { shell = findShell(settings.tools), workdir, env, secrets } = options;
    const stopped = this.#stopping.signal;
    this.id = id;
    this.#settings = settings;
    this.#options = options;
    this.#transcript = new Transcript(options.history ?? [], {
      maxSilentWakes: options.maxSilentWakes ?? Number.POSITIVE_INFINITY,
      onHistory: (messages) => stopped.aborted || options.onHistory?.(messages),
      onHandover: (handover) => stopped.aborted || options.onHandover?.(handover),
    });

    const context = { agentType: settings.id, tools: Object.keys(settings.tools ?? {}), model: modelOf(settings) };
    const conversation = new HostedConversation({
      id,
      allTools: true,
      webhook,
      awaited,
      monitors,
      service,
      onNotice,
      onGuards,
      onWatches,
      onAwaited,
      settings: {
        channel: 'ai-sdk',
        label: labelOf(options.settings?.workspace ?? process.cwd(), settings.id),
        ...options.settings,
        // A request for approval that the program does not answer would bar every later message.
        attended: options.settings?.attended ?? false,
        context: { ...context, ...options.settings?.context },
      },
      onMail: () => this.#wake(),
      onHold: (hold) => this.#noteHold(hold),
      onTerminate: (result) => this.#terminate(result),
    });

    this.#scope = {
      conversation,
      agent: conversation.root,
      stopped,
      shell,
      mayWatch: true,
      workdir,
      env,
      secrets,
      notice: (text) => (onNotice ?? console.error)(text),
      toldOnce: new Set(),
      onPause: (hold) => this.#notePause(hold),
    };
  }

  /** @internal */
  static async open(settings: Settings, options: ChatOptions): Promise<Chat> {
    const chat = new Chat(settings, options);
    await chat.#scope.conversation.ready;
    chat.#isOpen = true;
    chat.#holdTold = chat.hold?.at;
    tellOfProviderTools(chat.#scope, settings.tools);
    return chat;
  }

  /** What to show and to save: no wake, no directive and no silent answer is in it. */
  get history(): ModelMessage[] {
    return [...this.#transcript.forUser];
  }

  /** The watches whose end the agent has yet to answer. Save it with `history`. */
  get awaited(): AwaitedWatch[] {
    return this.#scope.conversation.awaited;
  }

  /** Present until a person releases it. */
  get hold(): Hold | undefined {
    return this.#scope.conversation.hold;
  }

  /** Runs a turn for the user, after any that is under way. Messages may also answer a request for approval. */
  async send<Exception = Record<string, unknown>>(
    prompt: string | ModelMessage[],
    options: SendOptions<Tools> = {},
  ): Promise<Answered<Tools> | Terminated<Exception> | WhenHeld> {
    const messages: ModelMessage[] = typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;
    if (this.hold && !this.#stopping.signal.aborted) return this.#held(this.hold) as WhenHeld;

    const send = new WaitingSend(options.abortSignal);
    const { onStream } = options as unknown as SendOptions;
    this.#sends.add(send);
    try {
      const turn = this.#enqueue(() => this.#runForUser(messages, send, onStream));
      const result = await send.resultOf(turn, (late) => this.#tell(late));
      if (result.type === 'held') this.#holdTold = result.at;
      return result as Answered<Tools> | WhenHeld;
    } catch (error) {
      const { termination } = this.#scope.conversation;
      if (termination) return terminated(termination) as Terminated<Exception>;
      throw error;
    } finally {
      this.#sends.delete(send);
    }
  }

  /** Lifts a hold, and the agent goes on through `onTurn`. Call it only for a person, and never from a tool. */
  release(): Promise<void> {
    return this.#scope.conversation.release();
  }

  /** Aborts the turn that runs, whoever began it. It fails with an `AbortError`, and the next may begin. */
  stopTurn(): void {
    this.#running?.abort();
  }

  /** For a person. It needs no model, and the agent is woken with the ending. */
  stopWatch(monitorId: string): Promise<void> {
    return this.#scope.conversation.stopWatch(monitorId);
  }

  getTotals(): Promise<Totals> {
    return this.#scope.conversation.getTotals();
  }

  /** The delivery in a webhook, if it is this chat's. Otherwise a `WakefulError`, with the status to answer. */
  verify(request: WebhookRequest): Promise<Delivery> {
    return this.#scope.conversation.verify(request);
  }

  /** Takes a verified delivery, and resolves with its receipt: the body to answer the webhook with. */
  deliver(delivery: Delivery): Promise<Receipt> {
    return this.#scope.conversation.deliver(delivery);
  }

  /** For the user, just before `close`: which watches go on, and which end. Undefined if none is live. */
  get leavingNotice(): string | undefined {
    return this.#scope.conversation.leavingNotice;
  }

  /** Stops any turn, and ends its watches. Durable ones go on, for a later `connect` with the same id. */
  close(options?: CloseOptions): Promise<void> {
    this.#stopping.abort(new Error('The chat has been closed.'));
    this.#endTurn();
    return this.#scope.conversation.close(options);
  }

  #enqueue<T>(turn: () => Promise<T>): Promise<T> {
    this.#turnsQueued++;
    const done = this.#queue.then(turn).finally(() => {
      this.#endTurn();
      this.#scope.agent.setWaiting(this.#transcript.awaitsApproval);
      this.#turnsQueued--;
      this.#wake();
    });
    // Whoever awaits this turn gets its result before any listener hears of the next.
    this.#queue = Promise.allSettled([done]).then(() => setImmediate());
    // For a hold that came too late to be the turn's result.
    this.#queue.then(() => this.#tellOfIdleHold()).catch((error: Error) => process.emitWarning(error));
    return done;
  }

  #wake(): void {
    const { agent, stopped } = this.#scope;
    if (this.#turnsQueued > 0 || stopped.aborted || this.#transcript.hasOpenCall) return;

    const handover = agent.take();
    if (!handover) return;

    agent.confirm(handover.id);
    this.#enqueue(async () => {
      try {
        this.#transcript.addHandover(handover);
        // Before the receipt, so that no wake counts as delivered whose answer the host failed to save.
        this.#tell(await this.#run('handover'));
      } catch (error) {
        this.#answer = undefined;
        this.#transcript.noteUnanswered();
        const reason = error instanceof NoAnswer && { finishReason: error.finishReason };
        if (!stopped.aborted) void this.#options.onTurn({ type: 'failed', error, ...reason });
      }
    }).catch((error: Error) => process.emitWarning(error));
  }

  #endTurn(): void {
    const { agent } = this.#scope;
    if (this.#answer === undefined) agent.failTurn();
    else agent.endTurn(this.#answer);
    this.#answer = undefined;
  }

  async #runForUser(
    messages: ModelMessage[],
    send: WaitingSend,
    onStream: SendOptions['onStream'],
  ): Promise<Unprompted | Held> {
    if (send.held) return send.held;

    this.#stopping.signal.throwIfAborted();
    send.abortSignal.throwIfAborted();
    if (this.hold) return this.#held(this.hold);
    if (this.#transcript.hasOpenCall && messages[0]?.role !== 'tool') {
      throw new Error('A tool call waits for its approval or result. Send that first, as a "tool" message.');
    }

    this.#transcript.add(messages);
    this.#scope.agent.beginTurn(lastUserText(messages));
    return this.#run('user', { abortSignal: send.abortSignal, onStream });
  }

  async #run(begunBy: 'user' | 'handover', options: SendOptions = {}): Promise<Unprompted | Held> {
    const { agent, stopped } = this.#scope;
    this.#running = new AbortController();
    const abortSignal = AbortSignal.any([this.#running.signal, options.abortSignal ?? []].flat());
    const run = {
      ...options,
      abortSignal,
      call: this.#options.call,
      transcript: this.#transcript,
      reasoning: this.#reasoning,
    };

    // A tool that ignores its signal must not keep the caller waiting.
    const { turn, stoppedFor } = await unlessAborted(stopped, runRoot(this.#settings, this.#scope, run));
    if (stoppedFor) {
      this.#transcript.tell();
      return this.#held(stoppedFor);
    }

    // Only a handover's turn throws for a missing answer. The caller of `send` can read the finish reason itself.
    const noAnswer = await noAnswerIn(turn);
    if (noAnswer && begunBy === 'handover') {
      this.#transcript.discardReply(noAnswer.finishReason === 'content-filter');
      throw noAnswer;
    }

    const isSilent = agent.isSilent(turn.text);
    if (isSilent) this.#transcript.hideAnswer();
    this.#transcript.tell();

    this.#answer = noAnswer ? undefined : turn.text;
    // A held run must not look like a success. But the program finds an open call only in the answer.
    if (this.hold && !this.#transcript.hasOpenCall) return this.#held(this.hold);
    return isSilent ? { type: 'silent' } : turn;
  }

  #held(hold: Hold): Held {
    return { type: 'held', ...hold, text: describeHold(this.id, hold) };
  }

  /** Gives `onTurn` a turn, and each hold only once. */
  #tell(turn: Unprompted | Held): void {
    if (this.#stopping.signal.aborted || (turn.type === 'held' && turn.at === this.#holdTold)) return;

    if (turn.type === 'held') this.#holdTold = turn.at;
    void this.#options.onTurn(turn);
  }

  #noteHold(hold: Hold | undefined): void {
    if (this.#options.onHold) this.#options.onHold(hold);
    else if (hold) this.#scope.notice(describeHold(this.id, hold));
    this.#tellOfIdleHold();
  }

  #tellOfIdleHold(): void {
    if (this.hold && this.#isOpen && this.#turnsQueued === 0) this.#tell(this.#held(this.hold));
  }

  /** The turn cannot end while its sub-agent waits, which may be all night. No `send` is kept waiting for that. */
  #notePause(hold: Hold): void {
    const held = this.#held(hold);
    if (this.#sends.size === 0) this.#tell(held);

    this.#holdTold = hold.at;
    for (const send of this.#sends) send.resolveEarly(held);
  }

  #terminate(result: TerminationResult): void {
    this.#stopping.abort(new Error(result.message));
    if (this.#sends.size === 0) this.#options.onTurn(terminated(result));
  }
}

function terminated(result: TerminationResult): Terminated {
  return { type: 'terminated', ...result, output: result.exception };
}

/** As `provider/model`, for monitors that name no model of their own. */
function modelOf({ model }: Settings): string {
  return typeof model === 'string' ? model : modelName(model);
}

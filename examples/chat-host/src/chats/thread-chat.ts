import { basename } from 'node:path';
import { type ModelMessage, pruneMessages, type ToolLoopAgent, type ToolSet } from 'ai';
import { type Chat, connect, type Held, type Unprompted } from 'wakeful/ai-sdk';
import type { FindService } from 'wakeful/host';
import { DEFAULT_GUARD } from '../default-guard.ts';
import { messageOf } from '../failure.ts';
import { log } from '../log.ts';
import type { Store } from '../store/store.ts';
import { type Thread, TITLE_LENGTH } from '../store/threads.ts';
import { failedIfUnanswered } from './failures.ts';
import { resultsForOpenCalls } from './open-calls.ts';
import { type Announce, Recorder } from './recorder.ts';

// With no bound, a day's watch would fill the model's context, and the user could not even ask for it to be stopped.
const MAX_SILENT_WAKES = 20;
const FIRST_RETRY_MS = 2_000;
const LAST_RETRY_MS = 120_000;

export interface ChatSettings {
  store: Store;
  agent: ToolLoopAgent;
  service: FindService;
  workspace: string;
  commandEnv: Record<string, string | undefined>;
  secrets: string[];
  /** Where this host listens. */
  url: string;
  announce: Announce;
}

/** One thread as one Wakeful conversation, for as long as it is in use. What waits for a turn is in the store. */
export class ThreadChat {
  readonly chat: Promise<Chat<ToolSet, Held>>;
  readonly #store: Store;
  readonly #id: string;
  readonly #recorder: Recorder;
  #connected: Chat<ToolSet, Held> | undefined;
  #isClosed = false;
  #isSending = false;
  #hasOnlyDurable = false;
  #isRetryDue = false;
  #retries = 0;
  #retryTimer: NodeJS.Timeout | undefined;

  /** It opens once `after` has settled, so that the closing of an earlier one cannot end it. */
  constructor(thread: Thread, settings: ChatSettings, after?: Promise<unknown>) {
    this.#store = settings.store;
    this.#id = thread.id;
    this.#recorder = new Recorder(settings.store, thread, settings.announce);

    if (thread.isInTurn) this.#save(() => this.#recorder.onCutShort());
    this.chat = Promise.allSettled([after]).then(() => this.#connect(thread, settings));
    this.#sendSoon();
  }

  get isIdle(): boolean {
    return (
      !this.#isSending &&
      !this.#recorder.isInTurn &&
      !this.#recorder.isRetrying &&
      this.#connected?.awaited.length === 0
    );
  }

  /** False while it waits for a person, or for the model to come back. Wakes then wait in Wakeful, and lose nothing. */
  get takesWakes(): boolean {
    return !this.#recorder.isRetrying && this.#store.approvals.of(this.#id).length === 0;
  }

  /** The question is saved by the time that this returns. Its answer is saved and announced when it comes. */
  ask(text: string): void {
    this.#save(() => this.#recorder.onQuestion(text));
    this.#sendSoon();
  }

  /** False unless this is the first answer to a request of this thread's. */
  answerApproval(approvalId: string, isAllowed: boolean): boolean {
    this.#sendSoon();
    return this.#store.db.atomically(() => this.#store.approvals.answer(this.#id, approvalId, isAllowed));
  }

  /** False unless the thread ends in a notice that offers it. */
  retry(): boolean {
    const last = this.#store.entries.last(this.#id);
    if (last?.kind !== 'notice' || !last.canRetry || this.#recorder.isInTurn) return false;

    // After a restart the model no longer has a wake that failed, and may have nothing to answer.
    const isUnanswered = this.#recorder.hasFailed || this.#store.threads.history(this.#id).at(-1)?.role !== 'assistant';
    if (isUnanswered) this.#retryNow();
    else this.ask('Try again.');
    return true;
  }

  stopTurn(): void {
    this.#connected?.stopTurn();
  }

  /** For a person. A failure shows in the thread. */
  release(): void {
    this.#act('Not released', (chat) => chat.release());
  }

  stopWatch(monitorId: string): void {
    this.#act('Not stopped', (chat) => chat.stopWatch(monitorId));
  }

  /** Stops any turn. The conversation and its watches go on. */
  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#retryTimer);
    const chat = await this.chat;
    // Leaving has a person notified of a durable watch's end, but would end any other watch.
    await chat.close({ keep: !this.#hasOnlyDurable || chat.awaited.length === 0 });
  }

  async #connect(
    { id, channel, title, awaited, isHeld }: Thread,
    settings: ChatSettings,
  ): Promise<Chat<ToolSet, Held>> {
    const { store, agent, service, workspace, commandEnv, secrets, url } = settings;
    // Wakeful redacts a label, but could not know half of a token.
    const words = title.length < TITLE_LENGTH ? title : title.replace(/\s*\S*$/, '…');

    this.#connected = await connect(agent, {
      id,
      service,
      webhook: `${url}/hooks/${id}`,
      settings: {
        channel,
        workspace,
        label: `${basename(workspace).slice(0, TITLE_LENGTH)}: ${words}`,
        attended: true,
      },
      monitors: [DEFAULT_GUARD],
      env: commandEnv,
      secrets,
      // The model may have changed since, and one cannot read another's reasoning.
      history: pruneMessages({ messages: store.threads.history(id), reasoning: 'all' }),
      awaited,
      maxSilentWakes: MAX_SILENT_WAKES,
      onAwaited: (now) => this.#save(() => store.threads.setAwaited(id, now)),
      onHistory: (messages) => this.#save(() => this.#recorder.onHistory(messages)),
      onHandover: (handover) => this.#save(() => this.#recorder.onHandover(handover)),
      onTurn: (result) => {
        this.#endTurn(result);
        this.#send();
      },
      onWatches: (live, ended) => {
        const untold = [...live, ...ended].filter(({ terminalOutcome }) => terminalOutcome === null);
        this.#hasOnlyDurable = untold.length > 0 && untold.every(({ durable }) => durable);
        this.#save(() => store.watches.noteAll(id, [...live, ...ended]));
      },
      onHold: (hold) => {
        this.#save(() => this.#recorder.onHold(hold));
        this.#sendSoon();
      },
      onGuards: (line) => this.#save(() => this.#recorder.onGuards(line)),
      onNotice: (text) => {
        log.warn({ thread: id }, text);
        this.#save(() => this.#recorder.notice('Warning', text));
      },
    });

    // It may have been released while this chat was closed.
    if (isHeld) this.#save(() => this.#recorder.onHold(this.#connected?.hold));
    return this.#connected;
  }

  /** Once it is connected, and the caller's transaction has committed. */
  #sendSoon(): void {
    setImmediate(() => this.#act('Not sent', () => this.#send()));
  }

  /** Begins the next turn, if one is due and none runs. */
  #send(): void {
    const chat = this.#connected;
    if (!chat || chat.hold || this.#isClosed || this.#isSending || this.#recorder.isInTurn) return;

    const messages = this.#nextMessages(chat);
    if (!messages) return;
    if (messages.length === 0) this.#save(() => this.#recorder.onRetry());

    this.#isSending = true;
    this.#act('Not saved', async () => {
      const result = await chat
        .send(messages)
        .then(failedIfUnanswered)
        .catch((error: unknown): Unprompted => ({ type: 'failed', error }));
      this.#isSending = false;
      if (this.#isClosed) return;

      // A wake's turn may have come first, and ended in a hold or a request. The messages then wait on.
      const wasRead = this.#recorder.isInTurn;
      const waits = !wasRead && (result.type === 'held' || this.#store.threads.get(this.#id)?.isAsking);
      if (!waits) this.#endTurn(result);
      if (wasRead || waits) this.#send();
    });
  }

  #nextMessages(chat: Chat<ToolSet, Held>): ModelMessage[] | undefined {
    const approvals = this.#store.approvals.of(this.#id);
    if (approvals.some(({ isAllowed }) => isAllowed === null) || this.#store.threads.get(this.#id)?.isTerminated)
      return undefined;

    const answers = approvals.map(({ id: approvalId, isAllowed }) => ({
      type: 'tool-approval-response' as const,
      approvalId,
      ...(isAllowed ? { approved: true } : { approved: false, reason: 'The user refused, so it was not run.' }),
    }));
    const content = answers.length > 0 ? answers : resultsForOpenCalls(chat.history);
    if (content.length > 0) return [{ role: 'tool', content }];

    const question = this.#store.questions.first(this.#id);
    if (question !== undefined) return [{ role: 'user', content: question }];
    return this.#isRetryDue ? [] : undefined;
  }

  #endTurn(result: Unprompted | Held): void {
    this.#save(() => this.#recorder.onTurn(result));

    clearTimeout(this.#retryTimer);
    this.#isRetryDue = false;
    if (!this.#recorder.isRetrying) this.#retries = 0;
    else
      this.#retryTimer = setTimeout(
        () => this.#retryNow(),
        Math.min(FIRST_RETRY_MS * 2 ** this.#retries++, LAST_RETRY_MS),
      );

    this.#connected
      ?.getTotals()
      .then((totals) => this.#save(() => this.#store.threads.setTotals(this.#id, totals)))
      .catch((error: unknown) => log.debug({ thread: this.#id, cause: messageOf(error) }, 'The cost was not read'));
  }

  #retryNow(): void {
    this.#isRetryDue = true;
    this.#sendSoon();
  }

  #act(failure: string, act: (chat: Chat<ToolSet, Held>) => unknown): void {
    // At once if it can, so that a message which has waited comes before a busy watch's next wake.
    const acting = async (): Promise<unknown> => act(this.#connected ?? (await this.chat));
    acting()
      .catch((error: unknown) => this.#save(() => this.#recorder.notice(failure, messageOf(error), false)))
      .catch((error: unknown) => log.error({ err: error, thread: this.#id }, 'A notice could not be saved'));
  }

  #save(write: () => void): void {
    if (!this.#isClosed) this.#store.db.atomically(write);
  }
}

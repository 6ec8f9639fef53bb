import type { AssistantModelMessage, ModelMessage } from 'ai';
import type { Delivery, Hold } from 'wakeful';
import type { Held, Terminated, Unprompted } from 'wakeful/ai-sdk';
import type { Handover } from 'wakeful/host';
import { DEFAULT_GUARD } from '../default-guard.ts';
import { messageOf } from '../failure.ts';
import { log } from '../log.ts';
import { plainText } from '../plain-text.ts';
import type { Store } from '../store/store.ts';
import { type Thread, WEB } from '../store/threads.ts';
import type { ApprovalRequest, Entry, ShownEntry } from '../view.ts';
import { type Cause, causeOf, type Failed, NO_ANSWER } from './failures.ts';
import { approvalRequestsIn } from './open-calls.ts';
import { withoutSilence } from './without-silence.ts';

export interface Announcement {
  text: string;
  /** False for an answer that the user has just asked for. */
  isNews: boolean;
  /** It is to have Allow and Refuse. */
  approvalId?: string;
}

/** Sends words out to a user: by Telegram, Slack or Web Push. */
export type Announce = (thread: Thread, announcement: Announcement) => void;

interface Turn {
  isAsked?: boolean;
  isNews?: boolean;
  hasCalledTool?: boolean;
  /** It has brought an ending, and the model has not answered since. */
  owesEnding?: boolean;
  /** The model's last word was NOTHING_TO_REPORT. */
  isSilent?: boolean;
  firstEntry?: number;
  said: string[];
  requests: ApprovalRequest[];
  wakes: (ShownEntry & { kind: 'wake' })[];
}

/** Writes down what happens in one thread's chat, and decides what its user is told. */
export class Recorder {
  readonly #store: Store;
  readonly #thread: Thread;
  readonly #announce: Announce;
  #turn: Turn | undefined;
  /** The last turn, if it failed. The model still has its messages, so the next turn answers for it. */
  #failed: Turn | undefined;
  #isRetrying = false;

  constructor(store: Store, thread: Thread, announce: Announce) {
    this.#store = store;
    this.#thread = thread;
    this.#announce = announce;
  }

  get isInTurn(): boolean {
    return this.#turn !== undefined;
  }

  get hasFailed(): boolean {
    return this.#failed !== undefined;
  }

  /** The last turn failed, and is to be tried again unasked. */
  get isRetrying(): boolean {
    return this.#isRetrying;
  }

  /** It is shown at once, though its turn may have to wait for another. */
  onQuestion(text: string): void {
    this.#store.entries.add(this.#thread.id, { kind: 'user', text });
    this.#store.questions.add(this.#thread.id, text);
  }

  onRetry(): void {
    this.#beginTurn();
  }

  onHistory(messages: ModelMessage[]): void {
    const { threads, questions, approvals } = this.#store;
    const { id } = this.#thread;
    const isFirst = !this.#turn;
    const turn = this.#beginTurn();

    for (const message of messages) {
      threads.addHistory(id, message);
      if (message.role === 'assistant') this.#show(message, turn);
      else if (message.role === 'user') questions.removeFirst(id);
      else if (isFirst) approvals.clear(id);
    }
    turn.isAsked ||= isFirst;
  }

  onHandover({ deliveries }: Handover): void {
    const turn = this.#beginTurn();
    turn.isNews = true;
    // The news of a lost ending has no delivery.
    turn.owesEnding ||= deliveries.length === 0;
    for (const delivery of deliveries) this.#noteDelivery(delivery, turn);
  }

  onTurn(result: Unprompted | Held): void {
    if (result.type === 'held' && !this.#turn) return;

    const turn = this.#beginTurn();
    const { isNews = false, said, requests, wakes } = turn;
    if (said.length > 0 && result.type !== 'silent' && result.type !== 'terminated') {
      this.#tell({ text: said.splice(0).map(plainText).join('\n\n'), isNews });
    } else if (result.type === 'silent' || (turn.isSilent && !turn.isAsked)) {
      for (const wake of wakes) this.#store.entries.silence(this.#thread.id, wake);
    } else if (result.type === 'answered' && requests.length === 0 && !isRoutine(turn)) {
      this.#noteCause({ ...NO_ANSWER, retry: turn.isSilent ? 'never' : 'by hand' }, isNews);
    }

    for (const request of requests.splice(0)) this.#askApproval(request);
    if (result.type === 'terminated') this.#noteTermination(result);
    this.#isRetrying = result.type === 'failed' && this.#noteFailure(result, turn);
    this.#failed = result.type === 'failed' ? turn : undefined;
    this.#turn = undefined;
    this.#store.threads.setInTurn(this.#thread.id, false);
  }

  onHold(hold: Hold | undefined): void {
    if (!this.#store.threads.setHold(this.#thread.id, hold?.at ?? null) || !hold) return;
    this.notice(`Put on hold by the monitor "${hold.monitor}"`, `${hold.message}\nTo go on, ${this.#how('Release')}.`);
  }

  /** That every thread has the default guard is no news. */
  onGuards(line: string): void {
    const isChange = this.#store.threads.setOpeningLine(this.#thread.id, line);
    if (isChange && !line.endsWith(` with ${DEFAULT_GUARD.name}.`)) this.notice('Guards', line, false);
  }

  /** For a thread that was in a turn when the host stopped. */
  onCutShort(): void {
    this.#store.threads.setInTurn(this.#thread.id, false);
    this.#noteCause(
      { title: 'Cut short', text: 'The chat host stopped before the agent had answered.', retry: 'by hand' },
      true,
    );
  }

  notice(title: string, text: string, isNews = true, canRetry?: boolean): void {
    this.#tell({ text: `${title}: ${text}`, isNews }, this.#add({ kind: 'notice', title, text, canRetry }));
  }

  #beginTurn(): Turn {
    if (!this.#turn) {
      // A wake that will not be tried again is no part of the next turn.
      const { wakes = [], ...failed } = this.#failed ?? {};
      const carried = this.#isRetrying && { ...failed, wakes };
      this.#turn = { said: [], requests: [], wakes: [], ...carried, firstEntry: undefined };
      this.#store.threads.setInTurn(this.#thread.id, true);
    }
    return this.#turn;
  }

  #add(entry: Entry, attachment?: Uint8Array): number {
    const { id } = this.#store.entries.add(this.#thread.id, entry, attachment);
    if (this.#turn) this.#turn.firstEntry ??= id;
    return id;
  }

  #tell(announcement: Announcement, entry = 0): void {
    if (this.#thread.channel === WEB) this.#store.threads.markUnread(this.#thread.id, this.#turn?.firstEntry ?? entry);
    this.#announce(this.#thread, announcement);
  }

  #show(message: AssistantModelMessage, turn: Turn): void {
    const { content } = message;
    turn.owesEnding = false;
    turn.requests.push(...approvalRequestsIn(message));

    for (const part of typeof content === 'string' ? [{ type: 'text', text: content } as const] : content) {
      const text = 'text' in part ? withoutSilence(part.text) : '';
      if (part.type === 'text' && part.text.trim()) turn.isSilent = text === '';

      if (part.type === 'text' && text.trim()) {
        this.#add({ kind: 'reply', text });
        turn.said.push(text);
      } else if (part.type === 'reasoning' && text.trim()) {
        this.#add({ kind: 'reasoning', text });
      } else if (part.type === 'file' && typeof part.data === 'string') {
        this.#add({ kind: 'attachment', mediaType: part.mediaType }, Buffer.from(part.data, 'base64'));
        turn.said.push(`[attachment: ${part.mediaType}]`);
      } else if (part.type === 'tool-call') {
        this.#add({ kind: 'call', tool: part.toolName, input: part.input });
        turn.hasCalledTool = true;
      }
    }
  }

  #noteDelivery(delivery: Delivery, turn: Turn): void {
    if (delivery.kind === 'inject' && delivery.body.released) {
      this.notice('Released', 'The agent goes on.', false);
      return;
    }
    if (delivery.kind !== 'wake') {
      const { monitor, message } = delivery.body;
      this.notice(
        `${delivery.kind === 'interrupt' ? 'Interrupted by' : 'A note from'} the monitor "${monitor}"`,
        message,
      );
      return;
    }

    const { monitorId, description, state, terminal, events, droppedSinceLastWake } = delivery.body;
    const counts = { monitorId, lines: events.length, droppedLines: droppedSinceLastWake };
    const wake = { kind: 'wake', ...counts, ending: terminal ? state : undefined } as const;

    this.#store.watches.note(this.#thread.id, { monitorId, description, state });
    turn.wakes.push({ ...wake, id: this.#add(wake) });
    turn.owesEnding ||= terminal;
  }

  #askApproval(request: ApprovalRequest): void {
    const { approvalId, command, reason } = request;
    this.#store.approvals.add(this.#thread.id, approvalId, this.#add({ kind: 'approval', state: 'open', ...request }));
    this.#tell({ text: `May the agent run this?\n\n${command}\n\n${reason}`, isNews: true, approvalId });
  }

  #noteTermination({ monitor, name, message, exception }: Terminated): void {
    if (!this.#store.threads.terminate(this.#thread.id)) return;

    this.#store.closeThread(this.#thread.id);
    this.#add({ kind: 'termination', monitor, name, message, exception });
    this.#tell({
      text: `Terminated by the monitor "${monitor}": ${message}\n${name} ${JSON.stringify(exception)}`,
      isNews: true,
    });
  }

  /** Gives whether the turn is to be tried again unasked. */
  #noteFailure(failure: Failed, turn: Turn): boolean {
    const cause = causeOf(failure);
    const remedy = failure.finishReason === 'length' ? 'Raise CHAT_MAX_OUTPUT_TOKENS.' : undefined;
    log.error({ thread: this.#thread.id, cause: messageOf(failure.error), remedy }, 'A turn failed');

    const { isNews = false, owesEnding, hasCalledTool } = turn;
    const mayPass = cause.retry === 'likely';
    const willRetry = owesEnding ? mayPass || cause.retry === 'possible' : mayPass && isNews && !hasCalledTool;

    // With the model down, the user would else be told at every try, and at every wake of a busy watch.
    const isShown = this.#store.entries.last(this.#thread.id)?.kind === 'notice';
    const isRepeat = willRetry
      ? this.#isRetrying && isShown
      : this.#failed?.isNews && isRoutine(turn) && !this.#isRetrying;
    if (isRepeat) return willRetry;

    if (willRetry) this.notice(cause.title, `${cause.text} It will be tried again until it answers.`, true, true);
    else this.#noteCause(cause, isNews && cause.title !== 'Stopped');
    return willRetry;
  }

  #noteCause({ title, text, retry }: Cause, isNews: boolean): void {
    const otherwise = isNews ? 'Ask what became of your watches.' : 'Ask in other words, or in a new thread.';
    const advice = retry === 'never' ? otherwise : `To try again, ${this.#how('Retry')}.`;
    this.notice(title, `${text} ${advice}`, isNews, retry !== 'never');
  }

  #how(button: string): string {
    return this.#thread.channel === WEB ? `press ${button}` : `send the word "${button.toLowerCase()}"`;
  }
}

/** Nobody waits on the answer to such a wake, and another will follow it. */
function isRoutine({ isAsked, wakes }: Turn): boolean {
  return !isAsked && wakes.length > 0 && !wakes.some(({ ending }) => ending);
}

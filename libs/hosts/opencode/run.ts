import type { Activity } from '../core/index.ts';
import { isFinalReason, resultOf, usageOf } from './activity.ts';
import type { AssistantMessage, Part } from './opencode-api.ts';

/** One run of a session's loop, from `busy` to `idle`: what its steps do, and how the last one ended. */
export class Run {
  answer = '';
  hasFailed = false;
  /** The finish gates have let it end. */
  isCleared = false;
  readonly #report: (activity: Activity) => void;
  readonly #over = new AbortController();
  readonly #openCalls = new Set<string>();
  #message: AssistantMessage | undefined;
  #reason: string | undefined;
  #hasCalls = false;

  constructor(report: (activity: Activity) => void) {
    this.#report = report;
  }

  /** It aborts as the run ends, for whatever reason. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  /** The model has ended its turn of its own accord. */
  get isAnswered(): boolean {
    return isFinalReason(this.#reason) && !this.#hasCalls && !this.hasFailed;
  }

  get isCompacting(): boolean {
    return this.#message?.summary === true;
  }

  end(): void {
    this.#over.abort();
  }

  beginStep(): void {
    [this.answer, this.#reason] = ['', undefined];
    [this.hasFailed, this.#hasCalls] = [false, false];
    this.#openCalls.clear();
  }

  noteMessage(message: AssistantMessage): void {
    this.#message = message;
  }

  /** A hook tells of a call before its part does, unless the provider runs it. */
  noteCall(callId: string, tool: string, input: unknown, { isProviders = false } = {}): void {
    this.#hasCalls ||= !isProviders;
    if (!this.#openCalls.has(callId)) this.#report({ type: 'tool_call', callId, tool, input });
    this.#openCalls.add(callId);
  }

  notePart(part: Part): void {
    const { type, callID = '', tool = '', state, metadata } = part;
    if (state?.status === 'running' && metadata?.providerExecuted) {
      this.noteCall(callID, tool, state.input, { isProviders: true });
    }

    // Pruning publishes old results again.
    const result = resultOf(part);
    if (result && this.#openCalls.delete(callID)) this.#report(result);
    if (type !== 'step-finish') return;

    const usage = usageOf(part, this.#message);
    if (usage) this.#report(usage);
    if (!this.isCompacting) this.#reason = part.reason;
  }
}

import type { Hold, TerminationResult, Watch } from '../../client/index.ts';
import { describeHold, describeTermination } from '../core/agent-message.ts';
import type { Question } from '../core/checks.ts';
import { describeQuestion, printable } from '../core/dialogs.ts';
import type { Context, Level } from './pi-api.ts';
import { statusLine } from './status-line.ts';

export const RELEASE_COMMAND = 'wakeful-release';
const STATUS_KEY = 'wakeful';

/** What the user of one session sees: notices, dialogs and the status line or, in a headless run, stderr. */
export class UserView {
  readonly #context: Context;
  readonly #conversationId: string;
  #watches: Watch[] = [];
  #hold: Hold | undefined;
  #termination: TerminationResult | undefined;

  constructor(context: Context, conversationId: string) {
    this.#context = context;
    this.#conversationId = conversationId;
  }

  tell(text: string, level: Level): void {
    if (this.#context.hasUI) this.#context.ui.notify(printable(text), level);
    else console.error(printable(text));
  }

  ask(question: Question, signal?: AbortSignal): Promise<boolean> {
    return this.#context.ui.confirm(...describeQuestion(question), { signal });
  }

  confirmRelease({ monitor, message }: Hold): Promise<boolean> {
    return this.#context.ui.confirm(printable(`Release the hold of "${monitor}"?`), printable(message));
  }

  showWatches(watches: Watch[]): void {
    this.#watches = watches;
    this.#updateStatus();
  }

  showHold(hold: Hold | undefined): void {
    this.#hold = hold;
    this.#updateStatus();
    if (hold) this.#tellOfHold(hold);
    else this.tell('The hold has been released.', 'info');
  }

  showTermination(result: TerminationResult): void {
    this.#termination = result;
    this.#updateStatus();
    if (!this.#context.hasUI) this.tell(describeTermination(result), 'error');
  }

  /** Says why a prompt was refused. On stderr it would only repeat the line before. */
  explainRefusal(): void {
    if (!this.#context.hasUI) return;

    if (this.#termination) this.tell(describeTermination(this.#termination), 'error');
    else if (this.#hold) this.#tellOfHold(this.#hold);
  }

  #tellOfHold(hold: Hold): void {
    const how = this.#context.hasUI ? `type /${RELEASE_COMMAND}` : undefined;
    this.tell(describeHold(this.#conversationId, hold, how), 'warning');
  }

  #updateStatus(): void {
    const held = this.#hold && `Held by ${this.#hold.monitor}: type /${RELEASE_COMMAND}`;
    const running = [held, statusLine(this.#watches)].filter(Boolean).join('. ') || undefined;
    this.#context.ui.setStatus(STATUS_KEY, this.#termination ? `Terminated by ${this.#termination.monitor}` : running);
  }
}

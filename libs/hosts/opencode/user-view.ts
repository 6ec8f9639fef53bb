import type { Hold, TerminationResult } from '../../client/index.ts';
import { describeHold, describeTermination } from '../core/agent-message.ts';
import { printable } from '../core/dialogs.ts';
import type { Mode } from './mode.ts';
import type { Client } from './opencode-api.ts';
import type { Session } from './session.ts';

export const COMMANDS = { release: 'wakeful-release', allow: 'wakeful-allow', deny: 'wakeful-deny' };

const TOAST_MS = { info: 5_000, warning: 15_000, error: 15_000 };
const MAX_TOAST_CHARS = 1_000;
const TOGETHER_MS = 500;

type Level = keyof typeof TOAST_MS;

/** What the user of one conversation sees: toasts and notes in its session and, with no terminal UI, stderr. */
export class UserView {
  readonly #client: Client;
  readonly #mode: Mode;
  readonly #conversationId: string;
  readonly #root: Session;
  #toast = { message: '', at: Number.NEGATIVE_INFINITY };
  #toldOfUndo: string | undefined;

  constructor(client: Client, mode: Mode, conversationId: string, root: Session) {
    this.#client = client;
    this.#mode = mode;
    this.#conversationId = conversationId;
    this.#root = root;
  }

  tell(text: string, level: Level): void {
    if (this.#mode !== 'terminal') console.error(printable(text));
    if (this.#mode === 'one-shot') return;

    // A toast takes the place of the one before, so those that come together are joined.
    const at = performance.now();
    const earlier = at - this.#toast.at < TOGETHER_MS ? `${this.#toast.message}\n\n` : '';
    this.#toast = { message: earlier + printable(text).slice(0, MAX_TOAST_CHARS), at };

    const body = { title: 'Wakeful', message: this.#toast.message, variant: level, duration: TOAST_MS[level] };
    void Promise.allSettled([this.#client.tui.showToast({ body, throwOnError: true })]);
  }

  /** For what must still be there when the user comes back. The model does not read it. */
  note(text: string): void {
    const mayAdd = this.#mode !== 'one-shot' && !this.#root.info.revert;
    if (mayAdd) void this.#root.transcript.show(`Wakeful: ${printable(text)}`);
  }

  showHold(hold: Hold | undefined): void {
    this.tell(hold ? this.#describeHold(hold) : 'The hold has been released.', hold ? 'warning' : 'info');
    if (hold) this.note(this.#describeHold(hold));
  }

  showTermination(result: TerminationResult): void {
    this.tell(describeTermination(result), 'error');
    this.note(describeTermination(result));
  }

  /** Says why a prompt gets no answer, if it does not. */
  explainRefusal({ hold, termination }: { hold?: Hold; termination?: TerminationResult }): void {
    if (this.#mode === 'one-shot') return;

    if (termination) this.tell(describeTermination(termination), 'error');
    else if (hold) this.tell(this.#describeHold(hold), 'warning');
  }

  tellOfUndo(): void {
    const undo = JSON.stringify(this.#root.info.revert);
    if (undo !== this.#toldOfUndo) this.tell('A message for the agent waits for your next prompt, or /redo.', 'info');
    this.#toldOfUndo = undo;
  }

  #describeHold(hold: Hold): string {
    return describeHold(
      this.#conversationId,
      hold,
      this.#mode === 'terminal' ? `type /${COMMANDS.release}` : undefined,
    );
  }
}

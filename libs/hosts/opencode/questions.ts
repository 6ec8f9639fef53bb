import type { Question } from '../core/checks.ts';
import { describeQuestion } from '../core/dialogs.ts';
import { COMMANDS, type UserView } from './user-view.ts';

// Across conversations, so that an answer typed in the wrong session fits no question.
let lastNumber = 0;

/** A gate's questions. A plugin cannot open opencode's permission prompt for another tool, so a slash command answers. */
export class Questions {
  readonly #view: UserView;
  readonly #open = new Map<string, (agrees: boolean) => void>();

  constructor(view: UserView) {
    this.#view = view;
  }

  async ask(question: Question, signal?: AbortSignal): Promise<boolean> {
    if (signal?.aborted) return false;

    const number = String(++lastNumber);
    const [title, text] = describeQuestion(question);
    const how = `Type /${COMMANDS.allow} ${number} or /${COMMANDS.deny} ${number}`;
    this.#view.note(`${title}\n${text}\n\n${how}`);
    this.#view.tell(`${title} Its session shows the call.`, 'warning');

    const agrees = await new Promise<boolean>((resolve) => {
      this.#open.set(number, resolve);
      signal?.addEventListener('abort', () => resolve(false), { once: true });
    });
    this.#open.delete(number);
    return agrees;
  }

  answer(number: string, agrees: boolean): void {
    const resolve = this.#open.get(number);
    resolve?.(agrees);
    if (resolve) return;

    const open = [...this.#open.keys()].join(', ');
    this.#view.tell(
      open ? `Add the number of an open question: ${open}.` : 'This session has no open question.',
      'info',
    );
  }
}

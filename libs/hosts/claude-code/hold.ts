import { AUTOMATIC } from '../../client/automatic-message.ts';
import type { Hold } from '../../client/index.ts';
import { describeHold } from '../core/agent-message.ts';
import type { HostedConversation } from '../core/index.ts';
import { isRelease, releasePhrase } from '../core/typed-release.ts';

const MAX_KEPT = 50;

/** What the waiter prints only to bring a prompt. The model reads it if the hold is released in that very moment. */
export const HOLD_NOTIFICATION = `${AUTOMATIC} A monitor put this conversation on hold.`;

/** What becomes of a session's prompts while it is held. */
export class SessionHold {
  readonly #id: string;
  readonly #conversation: HostedConversation;
  readonly #takesPrompts: boolean;
  #kept: string[] = [];
  #dropped = 0;
  #shownAt: string | undefined;

  constructor(id: string, conversation: HostedConversation, takesPrompts: boolean) {
    this.#id = id;
    this.#conversation = conversation;
    this.#takesPrompts = takesPrompts;
  }

  /** True once for a hold that the user has not been shown. */
  claimNotice(): boolean {
    const at = this.#conversation.hold?.at;
    const isNew = at !== undefined && at !== this.#shownAt;
    if (isNew) this.#shownAt = at;
    return isNew;
  }

  /** The notice, for a hook to show. */
  show(hold: Hold): string {
    this.#shownAt = hold.at;
    return describeHold(this.#id, hold, this.#takesPrompts ? `type "${releasePhrase(this.#id, hold)}"` : undefined);
  }

  isRelease(prompt: string): boolean {
    return isRelease(prompt, this.#id, this.#conversation.hold);
  }

  /** Claude Code never repeats a notification that was blocked, such as the end of a background task. */
  keep(notification: string): void {
    if (notification.includes(HOLD_NOTIFICATION) && notification.split('<task-notification>').length <= 2) return;

    if (this.#kept.length < MAX_KEPT) this.#kept.push(notification);
    else this.#dropped++;
  }

  /** For the model, once the hold is over. Empty if nothing was kept. */
  takeKept(): string {
    if (this.#kept.length === 0) return '';

    const gap = this.#dropped > 0 ? [`${this.#dropped} later ones were dropped.`] : [];
    this.#dropped = 0;
    return ['These notifications came during the hold:', ...this.#kept.splice(0), ...gap].join('\n');
  }
}

import { randomBytes } from 'node:crypto';
import type { Delivery, Receipt } from '../../client/index.ts';
import { inReadingOrder, type Letter } from './letter.ts';
import { patienceMs } from './receipts.ts';

interface Slot {
  /** Set once the host has it, and may or may not have put it in the transcript. */
  handover?: string;
  deadline?: NodeJS.Timeout;
}

/**
 * The letters that no agent has read yet. One that the host never got goes back as `busy`, to come again. One that the
 * host got and never confirmed is `unknown`, and never comes again.
 */
export class Mailbox {
  readonly #settle: (delivery: Delivery, receipt: Receipt) => void;
  readonly #slots = new Map<Letter, Slot>();

  constructor(settle: (delivery: Delivery, receipt: Receipt) => void) {
    this.#settle = settle;
  }

  get unread(): Letter[] {
    return [...this.#slots.keys()];
  }

  get waiting(): Letter[] {
    return inReadingOrder(this.unread.filter((letter) => !this.#slots.get(letter)?.handover));
  }

  add(letter: Letter): void {
    const deadline = letter.delivery && setTimeout(() => this.giveUp([letter]), patienceMs(letter.delivery)).unref();
    this.#slots.set(letter, { deadline });
  }

  /** Gives the handover's id. */
  handOver(letters: Letter[]): string {
    const handover = randomBytes(4).toString('hex');
    for (const letter of letters) this.#slots.set(letter, { ...this.#slots.get(letter), handover });
    return handover;
  }

  /** Removes the letters of a handover. Their receipts are then the caller's to send. */
  confirm(handover: string): Letter[] {
    const letters = this.unread.filter((letter) => this.#slots.get(letter)?.handover === handover);
    for (const letter of letters) this.#remove(letter);
    return letters;
  }

  giveUpUnconfirmed(letters: Letter[]): void {
    this.giveUp(letters.filter((letter) => this.#slots.get(letter)?.handover));
  }

  giveUp(letters: Letter[]): void {
    for (const letter of letters) {
      const slot = this.#remove(letter);
      if (letter.delivery) this.#settle(letter.delivery, { outcome: slot?.handover ? 'unknown' : 'busy' });
    }
  }

  #remove(letter: Letter): Slot | undefined {
    const slot = this.#slots.get(letter);
    clearTimeout(slot?.deadline);
    this.#slots.delete(letter);
    return slot;
  }
}

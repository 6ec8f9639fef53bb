import { setTimeout as sleep } from 'node:timers/promises';
import { expect, vi } from 'vitest';

/** An agent's model, each of whose calls waits for the test to read it and answer. */
export class ManualModel {
  #asked = [];
  #models;

  constructor(models) {
    this.url = models.url;
    this.id = models.model((asked) => this.#hold(asked)).id;
    this.#models = models;
  }

  /** Answers under a real model's name from now on. */
  rename(id) {
    this.id = this.#models.named(id, (asked) => this.#hold(asked)).id;
  }

  get isAsked() {
    return this.#asked.length > 0;
  }

  /** The next call, or the next whose messages hold this text. */
  next(holding = '') {
    return this.nextWhere(({ all }) => all.includes(holding));
  }

  /** The next call, if one waits. */
  takeNext() {
    return this.#asked.shift();
  }

  async nextWhere(fits) {
    const step = await vi.waitUntil(() => this.#asked.find(fits), { timeout: 45_000, interval: 5 });
    this.#asked.splice(this.#asked.indexOf(step), 1);
    return step;
  }

  /** Answers the next call, and gives it. */
  async answer(reply, holding) {
    const step = await this.next(holding);
    step.answer(reply);
    return step;
  }

  async expectNoCall(forMs = 1_500) {
    await sleep(forMs);
    expect(this.#asked.map(({ fresh }) => fresh)).toEqual([]);
  }

  #hold({ messages, tools, at }) {
    const fresh = messages.slice(
      messages.findLastIndex(({ role, type }) => role === 'assistant' || type?.endsWith('_call')) + 1,
    );
    return new Promise((answer) => {
      this.#asked.push({ tools, at, answer, all: JSON.stringify(messages), fresh: JSON.stringify(fresh) });
    });
  }
}

import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../failure.ts';
import { log } from '../log.ts';
import type { Outgoing } from '../store/outbox.ts';
import type { Store } from '../store/store.ts';
import type { Thread } from '../store/threads.ts';
import type { Channel, Refusal } from './channel.ts';
import { firstPart } from './split.ts';

const LOST = 'A message to you may have been lost here. Ask me to repeat it.';
// The most that Slack takes in a block.
const MAX_REQUEST_LENGTH = 3_000;
const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 300_000;

type Outcome = 'sent' | 'in_doubt' | Refusal;

export interface SenderSettings {
  store: Store;
  channel: Channel;
  isConnected(): boolean;
  /** The chat takes no more messages, as when its user has blocked the bot. */
  onGone(thread: Thread): void;
}

/** Empties the outbox into one channel. A part in doubt is never sent again: a notice is, until one surely arrives. */
export class Sender {
  readonly #settings: SenderSettings;
  readonly #draining = new Map<string, Promise<void>>();

  constructor(settings: SenderSettings) {
    this.#settings = settings;
  }

  drain(thread: Thread): void {
    if (!this.#draining.has(thread.id)) this.#draining.set(thread.id, this.#sendAll(thread));
  }

  resume(): void {
    const { store, channel } = this.#settings;
    for (const id of store.outbox.threads()) {
      const thread = store.threads.get(id);
      if (thread?.channel === channel.name) this.drain(thread);
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.#draining.values());
  }

  async #sendAll(thread: Thread): Promise<void> {
    const { store, isConnected, onGone } = this.#settings;
    let doubts = 0;

    try {
      // The transaction that added the message has yet to commit.
      await setImmediate();

      for (let next = store.outbox.next(thread.id); next && isConnected(); next = store.outbox.next(thread.id)) {
        const outcome = await this.#sendPart(thread, next);
        if (outcome === 'sent') doubts = 0;
        else if (outcome === 'in_doubt') await sleep(Math.min(FIRST_RETRY_MS * 2 ** doubts++, LAST_RETRY_MS));
        else if (outcome !== 'gone') await sleep(outcome.retryInMs);
        else {
          store.outbox.clear(thread.id);
          onGone(thread);
        }
      }
    } catch (error) {
      log.error({ err: error, thread: thread.id }, 'The outbox could not be written');
    } finally {
      this.#draining.delete(thread.id);
    }
  }

  async #sendPart(thread: Thread, message: Outgoing): Promise<Outcome> {
    const { store, channel } = this.#settings;
    if (message.approval) return this.#sendRequest(thread, message, message.approval);

    const part = message.doubtful > 0 ? LOST : firstPart(message.text, channel);
    const length = message.doubtful || part.length;

    // Written first, so that a crash leaves it in doubt. Both services refuse a blank message.
    store.outbox.setDoubtful(message, length);
    const outcome = part.trim() ? await this.#send(thread, channel.escape(part)) : 'sent';

    if (outcome === 'sent') store.outbox.shorten(message, length);
    else if (outcome !== 'in_doubt') store.outbox.setDoubtful(message, message.doubtful);
    return outcome;
  }

  /** A part of this in doubt is sent again: the thread waits for the answer, which counts once. */
  async #sendRequest(thread: Thread, message: Outgoing, approvalId: string): Promise<Outcome> {
    const { store, channel } = this.#settings;
    const part = firstPart(message.text, { ...channel, maxLength: MAX_REQUEST_LENGTH });

    // The buttons come last, so that nobody can allow a command before all of it has arrived.
    const buttons = part.length === message.text.length ? approvalId : undefined;
    const outcome = part.trim() || buttons ? await this.#send(thread, channel.escape(part), buttons) : 'sent';
    if (outcome === 'sent') store.outbox.shorten(message, part.length);
    return outcome;
  }

  async #send(thread: Thread, escaped: string, approvalId?: string): Promise<Outcome> {
    const { channel } = this.#settings;
    try {
      await channel.send(thread.address, escaped, approvalId);
      return 'sent';
    } catch (error) {
      log.warn({ channel: channel.name, thread: thread.id, cause: messageOf(error) }, 'A message was not taken');
      return channel.refusalIn(error) ?? 'in_doubt';
    }
  }
}

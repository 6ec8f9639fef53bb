import { setTimeout as sleep } from 'node:timers/promises';
import type { Chats } from '../chats/chats.ts';
import { messageOf } from '../failure.ts';
import { log } from '../log.ts';
import type { Store } from '../store/store.ts';
import type { Thread } from '../store/threads.ts';
import type { Channel, Incoming, Press, PressResult } from './channel.ts';
import { Sender } from './sender.ts';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 30_000;
// Also as a Telegram command, which is all that a bot in a group may hear.
const COMMAND = /^\s*\/?(release|retry|stop)(?:@\w+)?\s*$/i;

/** Joins one channel to the chats: it keeps it connected, and lets only its listed users through. */
export class Gateway {
  readonly sender: Sender;
  readonly #channel: Channel;
  readonly #store: Store;
  readonly #chats: Chats;
  #isConnected = false;

  constructor(channel: Channel, store: Store, chats: Chats) {
    this.#channel = channel;
    this.#store = store;
    this.#chats = chats;
    this.sender = new Sender({
      store,
      channel,
      isConnected: () => this.#isConnected,
      onGone: (thread) => void chats.archive(thread),
    });
  }

  /** Whether the channel can send now. While it cannot, wakes wait in Wakeful, where their lines gather. */
  canReply(thread: Thread): boolean {
    return this.#isConnected && this.#store.outbox.next(thread.id) === undefined;
  }

  /** For as long as the process lives. */
  async stayConnected(): Promise<never> {
    const channel = this.#channel;
    let retryMs = FIRST_RETRY_MS;

    const onConnected = (): void => {
      if (this.#isConnected) return;

      log.info({ channel: channel.name }, 'Connected');
      this.#isConnected = true;
      retryMs = FIRST_RETRY_MS;
      this.sender.resume();
    };

    for (; ; retryMs = Math.min(2 * retryMs, LAST_RETRY_MS)) {
      const error = await channel
        .listen({ onConnected, onMessage: (message) => this.#hear(message), onPress: (press) => this.#press(press) })
        .catch((cause: unknown) => cause);

      this.#isConnected = false;
      log.warn({ channel: channel.name, cause: messageOf(error ?? 'the connection closed') }, 'Not connected');
      const refusal = channel.refusalIn(error);
      await sleep(Math.max(retryMs, typeof refusal === 'object' ? refusal.retryInMs : 0));
    }
  }

  #hear({ id, userId, address, text, isAddressed, isReset }: Incoming): void {
    const { name, allowedUsers } = this.#channel;
    const { threads, ledger, outbox } = this.#store;

    const known = threads.at(name, address);
    if (!known && !isAddressed) return;
    if (!allowedUsers.includes(userId)) {
      log.warn({ channel: name, userId }, 'A message from a user who is not listed was ignored');
      return;
    }

    // Both services send a message again when in doubt, and it may ask for a command.
    this.#store.db.atomically(() => {
      if (ledger.claim(`${name}:${id}`, '') !== 'new') return;

      const thread = known ?? threads.create(text, name, address);
      const reply = isReset ? this.#reset(thread) : this.#pass(thread, text);
      if (reply) outbox.add(thread.id, reply);
      this.sender.drain(thread);
    });
  }

  #reset(thread: Thread): string {
    const live = this.#store.watches.of(thread.id).filter(({ state }) => state === 'starting' || state === 'running');
    void this.#chats.archive(thread);

    const names = live.map(({ description }) => `"${description}"`).join(', ');
    return `That conversation has ended${names && `, with its watches: ${names}`}. Your next message begins a new one.`;
  }

  /** Gives the host's own reply, if it has one. A word is a command only while there is something for it to do. */
  #pass(thread: Thread, text: string): string | undefined {
    if (thread.isTerminated) return `A monitor has terminated this conversation. ${this.#channel.howToBeginAnew}`;

    const chat = this.#chats.of(thread);
    const command = COMMAND.exec(text)?.[1]?.toLowerCase();
    if (thread.isHeld && command !== 'release') {
      return 'This conversation is on hold, so the agent has not read that. Send "release" first.';
    }

    if (thread.isHeld) chat.release();
    else if (command === 'stop' && thread.isInTurn) chat.stopTurn();
    else if (!(command === 'retry' && chat.retry())) chat.ask(text);
    return thread.isAsking && !thread.isHeld
      ? 'The agent will read that once you have pressed Allow or Refuse.'
      : undefined;
  }

  #press({ userId, address, approvalId, isAllowed }: Press): PressResult {
    const { name, allowedUsers } = this.#channel;
    if (!allowedUsers.includes(userId)) {
      log.warn({ channel: name, userId }, 'An answer from a user who is not listed was ignored');
      return { text: 'You are not one of the users who may answer.', isClosed: false };
    }

    const thread = this.#store.threads.at(name, address);
    const isFirst = thread?.isAsking && this.#chats.of(thread).answerApproval(approvalId, isAllowed);
    if (!isFirst) return { text: 'That request is no longer open.', isClosed: true };

    const text = isAllowed ? 'Allowed.' : 'Refused.';
    this.#store.outbox.add(thread.id, text);
    this.sender.drain(thread);
    return { text, isClosed: true };
  }
}

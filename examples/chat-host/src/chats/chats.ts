import { HostClient, WakefulError } from 'wakeful';
import { messageOf } from '../failure.ts';
import { log } from '../log.ts';
import type { Thread } from '../store/threads.ts';
import { type ChatSettings, ThreadChat } from './thread-chat.ts';

const IDLE_MS = 10 * 60_000;
const END_PATIENCE_MS = 10_000;
const NEVER = new Promise(() => undefined);

/** The threads that are in use. One is opened by a message or a webhook, and closed when it has long been idle. */
export class Chats {
  readonly #settings: ChatSettings;
  readonly #open = new Map<string, { chat: ThreadChat; idle: NodeJS.Timeout }>();
  readonly #closing = new Map<string, Promise<unknown>>();
  #isStopping = false;

  constructor(settings: ChatSettings) {
    this.#settings = settings;
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  /** Gives their conversations this host's address, which may be new, and looks for endings that were lost. */
  resumeUnfinished(): void {
    for (const thread of this.#settings.store.threads.unfinished()) this.of(thread);
  }

  of(thread: Thread): ThreadChat {
    const known = this.#open.get(thread.id);
    known?.idle.refresh();
    if (known) return known.chat;

    // A question that comes as the host stops is saved, and answered at the next start.
    const after = this.#isStopping ? NEVER : this.#closing.get(thread.id);
    const chat = new ThreadChat(thread, this.#settings, after);
    const idle = setTimeout(() => (chat.isIdle ? this.#close(thread.id) : idle.refresh()), IDLE_MS);
    this.#open.set(thread.id, { chat, idle });
    return chat;
  }

  archive({ id }: Thread): Promise<void> {
    const { store } = this.#settings;
    store.db.atomically(() => {
      store.threads.archive(id);
      store.closeThread(id);
    });
    return this.#close(id, () => this.#end(id));
  }

  delete({ id }: Thread): Promise<void> {
    this.#settings.store.threads.delete(id);
    return this.#close(id, () => this.#end(id));
  }

  /** Leaves every watch running, for the next start to resume. */
  async closeAll(): Promise<void> {
    this.#isStopping = true;
    for (const id of this.#open.keys()) void this.#close(id);
    await Promise.all(this.#closing.values());
  }

  async #close(id: string, afterwards?: () => Promise<void>): Promise<void> {
    const { chat, idle } = this.#open.get(id) ?? {};
    clearTimeout(idle);
    this.#open.delete(id);

    const closing = Promise.allSettled([this.#closing.get(id), chat?.close()]).then(afterwards);
    this.#closing.set(id, closing);
    await closing;
    if (this.#closing.get(id) === closing) this.#closing.delete(id);
  }

  /** Stops its commands now. Should this fail, its next webhook is answered with `gone`, which does the same. */
  async #end(id: string): Promise<void> {
    const signal = AbortSignal.timeout(END_PATIENCE_MS);
    try {
      await new HostClient(await this.#settings.service({ mayStart: false, signal })).endConversation(id, { signal });
    } catch (error) {
      const isForgotten = error instanceof WakefulError && error.status === 404;
      if (!isForgotten) log.warn({ thread: id, cause: messageOf(error) }, 'A conversation could not be ended yet');
    }
  }
}

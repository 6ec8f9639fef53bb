import { Conversation, type Surroundings } from './conversation.ts';
import type { OpencodeEvent } from './opencode-api.ts';
import { Session } from './session.ts';

// Each conversation keeps two requests open, and Bun makes 256 at a time.
const MAX_CONVERSATIONS = 50;

/** The sessions of one project that have been used since opencode started. It tells a plugin of no others. */
export class Sessions {
  readonly #surroundings: Surroundings;
  /** The least recently used comes first. */
  readonly #open = new Map<string, Session>();
  readonly #closing = new Set<Promise<unknown>>();
  #isClosed = false;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  /** Opens its conversation if need be. It throws once opencode is quitting, so that nothing runs unguarded. */
  async get(id: string, model?: string): Promise<Session> {
    const session = this.#open.get(id) ?? (await this.#load(id, model));
    this.#open.delete(id);
    this.#open.set(id, session);
    return session;
  }

  noteEvent(event: OpencodeEvent): void {
    const session = this.#open.get(event.properties.sessionID ?? '');
    session?.noteEvent(event);
    if (event.type !== 'session.deleted' || !session || session !== session.conversation.root) return;

    const { conversation } = session;
    const notice = conversation.hosted.leavingNotice;
    if (notice) conversation.view.tell(notice.replace('Resume that session to hear the result. ', ''), 'info');
    this.#close(conversation);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const conversation of this.#conversations()) {
      const notice = conversation.hosted.leavingNotice;
      if (notice) console.error(notice);
      this.#close(conversation);
    }
    await Promise.all(this.#closing);
  }

  async #load(id: string, model: string | undefined): Promise<Session> {
    const { client } = this.#surroundings;
    this.#refuseIfClosed();
    const [{ data: info }, { data: tools }] = await Promise.all([
      client.session.get({ path: { id }, throwOnError: true }),
      client.tool.ids({ throwOnError: true }),
      // The service must not hear that a conversation ends after it has heard that it is open again.
      ...this.#closing,
    ]);
    const parent = info.parentID ? await this.get(info.parentID, model) : undefined;
    this.#refuseIfClosed();

    const loaded = this.#open.get(id);
    if (loaded) return loaded;

    const conversations = this.#conversations();
    const unused = conversations.find(({ isUnused }) => isUnused);
    if (!parent && unused && conversations.length >= MAX_CONVERSATIONS) this.#close(unused);

    const session = parent
      ? new Session(client, info, parent.conversation, parent)
      : new Conversation(this.#surroundings, info, { tools, model }).root;
    this.#open.set(id, session);
    return session;
  }

  #refuseIfClosed(): void {
    if (this.#isClosed) throw new Error('opencode is closing this project.');
  }

  #conversations(): Conversation[] {
    return [...new Set([...this.#open.values()].map(({ conversation }) => conversation))];
  }

  #close(conversation: Conversation): void {
    for (const [id, session] of this.#open) if (session.conversation === conversation) this.#open.delete(id);

    const closing = Promise.allSettled([conversation.close()]);
    this.#closing.add(closing);
    void closing.then(() => this.#closing.delete(closing));
  }
}

import { randomUUID } from 'node:crypto';
import type { Client, Message, Part, PartContent, SessionInfo, UserMessage } from './opencode-api.ts';
import { forModel, forUser, keyOf } from './own-parts.ts';

interface Unread {
  onRead?(): void;
  /** It should start a turn, should the one that it was added to end before reading it. */
  needsTurn: boolean;
}

/** Adds messages to one session, and tells when a call of the model has them. */
export class Transcript {
  readonly #client: Client;
  readonly #sessionId: string;
  readonly #onFailure: (cause: string) => void;
  /** By the id of a message, or the key of one of our parts. */
  readonly #unread = new Map<string, Unread>();
  #latest: Partial<UserMessage>;

  constructor(client: Client, { id, agent, model }: SessionInfo, onFailure: (cause: string) => void) {
    this.#client = client;
    this.#sessionId = id;
    const variant = model?.variant === 'default' ? undefined : model?.variant;
    this.#latest = { agent, model: model && { providerID: model.providerID, modelID: model.id, variant } };
    this.#onFailure = onFailure;
  }

  /** opencode also publishes an old message again, when it sums up what its turn changed. */
  notePrompt(message: UserMessage): void {
    if (message.time.created >= (this.#latest.time?.created ?? 0)) this.#latest = message;
  }

  /** For a message that is not ours. */
  expect(messageId: string, onRead: () => void): void {
    this.#unread.set(messageId, { onRead, needsTurn: false });
  }

  /** A part for the model, for the caller to put in a message. */
  part(text: string, onRead?: () => void, { needsTurn = true } = {}): PartContent {
    const key = randomUUID();
    this.#unread.set(key, { onRead, needsTurn });
    return forModel(text, key);
  }

  /** These are about to be sent to the model. */
  read(messages: Message[]): void {
    if (this.#unread.size === 0) return;

    for (const key of messages.flatMap(({ info, parts }) => [info.id, ...parts.flatMap((part) => keyOf(part) ?? [])])) {
      this.#unread.get(key)?.onRead?.();
      this.#unread.delete(key);
    }
  }

  /** It is saved when this resolves, and starts no turn. */
  add(part: PartContent): Promise<void> {
    const body = { ...this.#settings(), format: this.#latest.format, parts: [part], noReply: true };
    return this.#request(this.#client.session.prompt({ path: { id: this.#sessionId }, body, throwOnError: true }));
  }

  show(text: string): Promise<void> {
    return this.add(forUser(text));
  }

  startTurn(part: PartContent): Promise<void> {
    const body = { ...this.#settings(), parts: [part] };
    return this.#request(this.#client.session.promptAsync({ path: { id: this.#sessionId }, body, throwOnError: true }));
  }

  /** True, once, if a run has ended with something saved and unread. It needs a turn, and must not be added again. */
  takeStranded(): boolean {
    const stranded = [...this.#unread.values()].filter(({ needsTurn }) => needsTurn);
    for (const unread of stranded) unread.needsTurn = false;
    return stranded.length > 0;
  }

  /** Gives a blank part its text, both in the step that is beginning and in the saved session. */
  fill(blank: Part, text: string): Promise<void> {
    const body = Object.assign(blank, forModel(text, randomUUID()));
    const url = `/session/${blank.sessionID}/message/${blank.messageID}/part/${blank.id}`;
    const headers = { 'content-type': 'application/json' };
    return this.#request(this.#client._client.patch({ url, body, headers, throwOnError: true }));
  }

  /** The latest prompt decides the agent and the model. Without these, a wake would take a session out of plan mode. */
  #settings(): object {
    const { agent, system, model } = this.#latest;
    return {
      agent,
      system,
      model: model && { providerID: model.providerID, modelID: model.modelID },
      variant: model?.variant,
    };
  }

  /** A request that fails may have taken effect, so it is not repeated. */
  async #request(request: Promise<unknown>): Promise<void> {
    await request.catch((error) => this.#onFailure(error instanceof Error ? error.message : JSON.stringify(error)));
  }
}

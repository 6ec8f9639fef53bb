import type { ModelMessage, ToolModelMessage } from 'ai';
import type { Handover } from '../core/index.ts';
import type { Recorder } from './instrument.ts';

export interface TranscriptListeners {
  onHistory(messages: ModelMessage[]): void;
  onHandover(handover: Handover): void;
}

/** A conversation's messages twice over: all that the model sees, and the user's own history. */
export class Transcript implements Recorder {
  readonly forModel: ModelMessage[];
  readonly forUser: ModelMessage[];
  readonly #listeners: TranscriptListeners;
  #told: number;
  #lastHandover: ModelMessage | undefined;
  /** Each wake that was followed at once by a silent answer, oldest first. */
  readonly #silentWakes: ModelMessage[] = [];

  constructor(history: readonly ModelMessage[], listeners: TranscriptListeners) {
    this.forModel = [...history];
    this.forUser = [...history];
    this.#listeners = listeners;
    this.#told = history.length;
  }

  add(messages: ModelMessage[]): void {
    this.forModel.push(...messages);
    this.forUser.push(...messages.map(withoutOutput));
    // An answer may yet turn out to be a silent one.
    if (this.forUser.at(-1)?.role !== 'assistant') this.tell();
  }

  addHandover(handover: Handover): void {
    this.#lastHandover = { role: 'user', content: handover.text };
    this.forModel.push(this.#lastHandover);
    this.tell();
    this.#listeners.onHandover(handover);
  }

  /** Gives the listener what has joined the history since the last time. */
  tell(): void {
    const fresh = this.forUser.slice(this.#told);
    if (fresh.length > 0) this.#listeners.onHistory(fresh);
    this.#told = this.forUser.length;
  }

  /** Only the text of the last answer goes. */
  hideAnswer(): void {
    const answer = this.forUser.at(-1);
    if (answer?.role !== 'assistant') return;

    const rest = typeof answer.content === 'string' ? [] : answer.content.filter(({ type }) => type !== 'text');
    this.forUser.splice(-1, 1, ...(rest.length > 0 ? [{ ...answer, content: rest }] : []));
  }

  /** Call it after a silent answer. The model forgets the oldest such wakes, with their answers, past this many. */
  keepSilentWakes(count: number): void {
    const wake = this.forModel.at(-2);
    if (wake && wake === this.#lastHandover) this.#silentWakes.push(wake);

    for (const oldest of this.#silentWakes.splice(0, this.#silentWakes.length - count)) {
      this.forModel.splice(this.forModel.lastIndexOf(oldest), 2);
    }
  }

  /** A call waits for the user's approval or result. No model accepts another message ahead of that. */
  get hasOpenCall(): boolean {
    const tail = this.forModel.slice(this.forModel.findLastIndex(({ role }) => role !== 'tool'));
    const open = new Set<string>();

    for (const part of tail.flatMap(({ content }) => (typeof content === 'string' ? [] : [...content]))) {
      if (part.type === 'tool-call' && !part.providerExecuted) open.add(part.toolCallId);
      if (part.type === 'tool-result') open.delete(part.toolCallId);
    }
    return open.size > 0;
  }
}

/** A quiet stop answers with a watch's last lines, which are no more to be saved than its wakes. */
function withoutOutput(message: ModelMessage): ModelMessage {
  if (message.role !== 'tool') return message;

  const content = message.content.map((part): ToolModelMessage['content'][number] => {
    if (part.type !== 'tool-result' || part.toolName !== 'MonitorStop' || part.output.type !== 'json') return part;

    const { last_lines, stderr_tail, ...value } = part.output.value as Record<string, string>;
    return { ...part, output: { ...part.output, value } };
  });
  return { ...message, content };
}

import type { ModelMessage } from 'ai';
import type { Recorder } from './instrument.ts';

/** A conversation's messages twice over: all that the model sees, and the user's own history. */
export class Transcript implements Recorder {
  readonly forModel: ModelMessage[];
  readonly forUser: ModelMessage[];

  constructor(history: readonly ModelMessage[]) {
    this.forModel = [...history];
    this.forUser = [...history];
  }

  addResponse(message: ModelMessage): void {
    this.forModel.push(message);
    this.forUser.push(message);
  }

  addHandover(message: ModelMessage): void {
    this.forModel.push(message);
  }

  /** Only the text of the last answer goes. */
  hideAnswer(): void {
    const answer = this.forUser.at(-1);
    if (answer?.role !== 'assistant') return;

    const rest = typeof answer.content === 'string' ? [] : answer.content.filter(({ type }) => type !== 'text');
    this.forUser.splice(-1, 1, ...(rest.length > 0 ? [{ ...answer, content: rest }] : []));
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

// The parts that the adapter adds to a session. opencode has no role for them but `user`.

import { NOTHING_TO_REPORT } from '../../client/index.ts';
import { isFinalReason } from './activity.ts';
import type { Message, Part, PartContent } from './opencode-api.ts';

/** For the model alone. With no text, it only makes opencode take another step. */
export function forModel(text: string, key = 'blank'): PartContent {
  return { type: 'text', text, synthetic: true, metadata: { wakeful: key } };
}

/** For the user alone. */
export function forUser(text: string): PartContent {
  return { type: 'text', text, ignored: true, metadata: { wakeful: 'blank' } };
}

/** Undefined for a part that is not the adapter's. */
export function keyOf({ metadata }: PartContent): string | undefined {
  return typeof metadata?.wakeful === 'string' ? metadata.wakeful : undefined;
}

/** The last part, if the model has given its answer and all that follows is blank to it. */
export function blankAfterAnswer(messages: Message[]): Part | undefined {
  const blankIn = (message?: Message): Part | undefined => message?.parts.find((part) => keyOf(part) === 'blank');
  const last = messages.findLast((message) => !blankIn(message));
  return last && isAnswer(last) ? blankIn(messages.at(-1)) : undefined;
}

/** For the model alone. With its hidden answer left out, a wake would seem to be waiting for one still. */
export function restoreSilentAnswers(messages: Message[]): void {
  const ours = new Set(messages.flatMap(({ info, parts }) => (parts.some(keyOf) ? info.id : [])));

  for (const message of messages) {
    if (message.info.role !== 'assistant' || !ours.has(message.info.parentID) || !isAnswer(message)) continue;

    const texts = message.parts.filter(({ type }) => type === 'text');
    const last = texts.at(-1);
    if (last && texts.every(({ text }) => !text)) last.text = NOTHING_TO_REPORT;
  }
}

function isAnswer({ info, parts }: Message): boolean {
  if (info.role !== 'assistant' || info.error || !isFinalReason(info.finish)) return false;
  return parts.every(({ type, metadata }) => type !== 'tool' || metadata?.providerExecuted);
}

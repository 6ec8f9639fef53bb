// What opencode's parts show, live or in a stored session.

import type { Activity } from '../core/index.ts';
import type { ModelName, PartContent } from './opencode-api.ts';

/** Whether a step or a message that ended for this reason, and made no call, ends the turn. */
export function isFinalReason(reason: string | undefined): boolean {
  return reason !== undefined && reason !== 'tool-calls' && reason !== 'unknown';
}

/** Undefined if the model reads nothing of it. Beside what a person typed, attached files are left out. */
export function promptOf(parts: PartContent[]): { role: 'user' | 'system'; text: string } | undefined {
  const read = parts.filter(({ ignored, text, type }) => !ignored && text !== '' && type !== 'compaction');
  const typed = read.filter(({ synthetic }) => !synthetic);
  if (read.length === 0) return undefined;

  const text = (typed.length > 0 ? typed : read).flatMap((part) => part.text ?? []).join('\n');
  return { role: typed.length > 0 ? 'user' : 'system', text };
}

/** Undefined while the call runs. */
export function resultOf({ callID = '', state }: PartContent): Activity | undefined {
  if (state?.status === 'completed') return { type: 'tool_result', callId: callID, output: state.output };
  if (state?.status === 'error') return { type: 'tool_result', callId: callID, output: state.error, isError: true };
  return undefined;
}

/** Of a `step-finish` part. opencode counts the cache apart from the input, and reasoning apart from the output. */
export function usageOf({ tokens, cost }: PartContent, model: Partial<ModelName> = {}): Activity | undefined {
  if (!tokens) return undefined;

  return {
    type: 'usage',
    model: nameOf(model),
    inputTokens: tokens.input + tokens.cache.read + tokens.cache.write,
    outputTokens: tokens.output + tokens.reasoning,
    cachedInputTokens: tokens.cache.read || undefined,
    cacheWriteTokens: tokens.cache.write || undefined,
    // opencode gives 0 for a model whose price it does not know, which must not pass for free.
    costUsd: cost || undefined,
  };
}

export function nameOf({ providerID, modelID }: Partial<ModelName>): string | undefined {
  return providerID && modelID ? `${providerID}/${modelID}` : undefined;
}

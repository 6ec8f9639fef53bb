import type { AssistantModelMessage, ModelMessage, ToolResultPart } from 'ai';
import type { ApprovalRequest } from '../view.ts';

const NOT_KNOWN = { type: 'error-text', value: 'This call was cut short. It may not have run.' } as const;
// These could make a command look like another.
const UNSEEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** The calls in an answer that a person must approve. One that a gate has denied is marked as automatic. */
export function approvalRequestsIn({ content }: AssistantModelMessage): ApprovalRequest[] {
  const parts = typeof content === 'string' ? [] : content;

  return parts.flatMap((request) => {
    if (request.type !== 'tool-approval-request' || request.isAutomatic) return [];

    const call = parts
      .filter((part) => part.type === 'tool-call')
      .find(({ toolCallId }) => toolCallId === request.toolCallId);
    const { command } = Object(call?.input);
    const isCommand = call?.toolName === 'Monitor' && typeof command === 'string';
    const shown = isCommand ? command : `${call?.toolName} ${JSON.stringify(call?.input)}`;
    return {
      approvalId: request.approvalId,
      command: shown.replace(UNSEEN, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`),
      reason: request.reason ?? '',
    };
  });
}

/** A result for each call that a crash or an archiving has left without one. No model takes a message ahead of those. */
export function resultsForOpenCalls(history: ModelMessage[]): ToolResultPart[] {
  const tail = history.slice(history.findLastIndex(({ role }) => role !== 'tool'));
  const open = new Map<string, string>();

  for (const part of tail.flatMap(({ content }) => (typeof content === 'string' ? [] : [...content]))) {
    if (part.type === 'tool-call') open.set(part.toolCallId, part.toolName);
    if (part.type === 'tool-result') open.delete(part.toolCallId);
  }
  return [...open].map(([toolCallId, toolName]) => ({ type: 'tool-result', toolCallId, toolName, output: NOT_KNOWN }));
}

import type { ModelMessage, StepResult, ToolSet } from 'ai';

const NOT_RUN = { type: 'error-text', value: 'This call was not run: the answer that held it was cut off.' } as const;

/** The SDK runs no call of an answer that was cut off. Left without a result, it would bar every later message. */
export function resultsOfUnrunCalls(step: StepResult<ToolSet> | undefined, tools: ToolSet): ModelMessage[] {
  const parts = step?.content ?? [];
  const settled = new Set(
    parts.flatMap((part) => {
      if (part.type === 'tool-approval-request') return part.toolCall.toolCallId;
      return part.type === 'tool-result' || part.type === 'tool-error' ? part.toolCallId : [];
    }),
  );

  const content = parts
    .filter((part) => part.type === 'tool-call')
    .filter(({ toolCallId, toolName }) => tools[toolName]?.execute && !settled.has(toolCallId))
    .map(({ toolCallId, toolName }) => ({ type: 'tool-result', toolCallId, toolName, output: NOT_RUN }) as const);
  return content.length > 0 ? [{ role: 'tool', content }] : [];
}

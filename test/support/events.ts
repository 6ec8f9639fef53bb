let calls = 0;

/** A call and its result. */
export function step(tool, input, output = 'ok', more = {}) {
  const { isError, ...common } = more;
  const callId = `call-${++calls}`;
  return [
    { type: 'tool_call', callId, tool, input, ...common },
    { type: 'tool_result', callId, output, isError, ...common },
  ];
}

export function times(count, make) {
  return Array.from({ length: count }, (_, index) => make(index)).flat();
}

export const say = (text, more) => ({ type: 'message', role: 'assistant', text, ...more });
export const started = (agentId, more) => ({ type: 'agent_started', agentId, ...more });
export const became = (state, agentId) => ({ type: 'agent_state', state, agentId });
export const used = (inputTokens, outputTokens = 0, costUsd = 0) => ({
  type: 'usage',
  inputTokens,
  outputTokens,
  costUsd,
});

export const LEAK = {
  name: 'Leak',
  description: 'Something got out.',
  parameters: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
};

import { randomUUID } from 'node:crypto';

const USAGE = { input: 100, output: 10 };

export const FORMATS = {
  '/v1/messages': {
    read: ({ system, messages, tools = [] }) => ({ system, messages, tools: tools.map(({ name }) => name) }),
    write: ({ text, calls, usage = USAGE }) => ({
      type: 'message',
      id: randomUUID(),
      role: 'assistant',
      model: 'scripted',
      content: [
        ...(text ? [{ type: 'text', text }] : []),
        ...calls.map(([name, input]) => ({ type: 'tool_use', id: randomUUID(), name, input })),
      ],
      stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn',
      usage: { input_tokens: usage.input, output_tokens: usage.output },
    }),
    stream: ({ content, stop_reason, usage, ...message }) =>
      [
        { type: 'message_start', message: { ...message, content: [], usage: { ...usage, output_tokens: 0 } } },
        ...content.flatMap(({ text, input, ...block }, index) => [
          {
            type: 'content_block_start',
            index,
            content_block: { ...block, ...(input ? { input: {} } : { text: '' }) },
          },
          {
            type: 'content_block_delta',
            index,
            delta: input
              ? { type: 'input_json_delta', partial_json: JSON.stringify(input) }
              : { type: 'text_delta', text },
          },
          { type: 'content_block_stop', index },
        ]),
        { type: 'message_delta', delta: { stop_reason }, usage },
        { type: 'message_stop' },
      ]
        .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
        .join(''),
  },
  // The one format whose answers can hold a file.
  '/v1beta/models/generateContent': {
    read: ({ systemInstruction, contents, tools = [] }) => ({
      system: systemInstruction,
      messages: contents.map(({ role, parts }) => ({ role: role === 'model' ? 'assistant' : role, content: parts })),
      tools: tools.flatMap(({ functionDeclarations }) => functionDeclarations.map(({ name }) => name)),
    }),
    write: ({ text, calls, reasoning, files = [], usage = USAGE }) => ({
      candidates: [
        {
          finishReason: 'STOP',
          content: {
            role: 'model',
            parts: [
              ...(reasoning ? [{ text: reasoning, thought: true }] : []),
              ...files.map(([mimeType, data]) => ({ inlineData: { mimeType, data } })),
              ...(text ? [{ text }] : []),
              ...calls.map(([name, args]) => ({ functionCall: { name, args }, thoughtSignature: 'c2lnbmVk' })),
            ],
          },
        },
      ],
      usageMetadata: { promptTokenCount: usage.input, candidatesTokenCount: usage.output },
    }),
  },
  '/v1/chat/completions': {
    read: ({ messages: [system, ...messages], tools = [] }) => ({
      system,
      messages,
      tools: tools.map((tool) => tool.function.name),
    }),
    write: ({ text, calls, isCutOff, usage = USAGE }) => ({
      choices: [
        {
          index: 0,
          finish_reason: isCutOff ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop',
          message: {
            role: 'assistant',
            content: text,
            tool_calls: calls.map(([name, input]) => ({
              id: randomUUID(),
              type: 'function',
              function: { name, arguments: typeof input === 'string' ? input : JSON.stringify(input) },
            })),
          },
        },
      ],
      usage: { prompt_tokens: usage.input, completion_tokens: usage.output },
    }),
    stream({ choices: [{ message, ...choice }], usage }) {
      const delta = { ...message, tool_calls: message.tool_calls.map((call, index) => ({ ...call, index })) };
      return `data: ${JSON.stringify({ choices: [{ ...choice, delta }], usage })}\n\ndata: [DONE]\n\n`;
    },
  },
};

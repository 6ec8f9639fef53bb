import { randomUUID } from 'node:crypto';
import { anthropicRefusal, chatCompletionsRefusal, responsesRefusal, signatureFor } from './provider-rules.ts';

// `more` adds fields in the provider's own words, such as those about its cache.
const USAGE = { input: 100, output: 10 };

const isResult = (item) => item?.type === 'function_call_output';

export const FORMATS = {
  '/v1/messages': {
    read: ({ system, messages, tools = [] }) => ({ system, messages, tools: tools.map(({ name }) => name) }),
    refusal: anthropicRefusal,
    write: ({ text, calls, reasoning, isCutOff, isBlocked, refusal, model = 'scripted', usage = USAGE }, body) => ({
      type: 'message',
      id: randomUUID(),
      role: 'assistant',
      model,
      content: [
        ...(reasoning ? [{ type: 'thinking', thinking: reasoning, signature: signatureFor(body) }] : []),
        ...(text ? [{ type: 'text', text }] : []),
        ...calls.map(([name, input]) => ({ type: 'tool_use', id: randomUUID(), name, input })),
      ],
      stop_reason:
        isBlocked || refusal ? 'refusal' : isCutOff ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn',
      usage: {
        input_tokens: usage.input,
        output_tokens: usage.output,
        cache_read_input_tokens: usage.cacheRead,
        ...usage.more,
      },
    }),
    stream: ({ content, stop_reason, usage, ...message }) =>
      [
        // The real API gives the output tokens only at the end. Now and then Claude Code writes its transcript before
        // that, and never corrects it, so a test of what is counted would depend on its timing.
        { type: 'message_start', message: { ...message, content: [], usage } },
        ...content.flatMap(({ text, input, thinking, signature, ...block }, index) => [
          {
            type: 'content_block_start',
            index,
            content_block: { ...block, ...(input ? { input: {} } : thinking ? { thinking: '' } : { text: '' }) },
          },
          {
            type: 'content_block_delta',
            index,
            delta: input
              ? { type: 'input_json_delta', partial_json: JSON.stringify(input) }
              : thinking
                ? { type: 'thinking_delta', thinking }
                : { type: 'text_delta', text },
          },
          ...(signature ? [{ type: 'content_block_delta', index, delta: { type: 'signature_delta', signature } }] : []),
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
  '/v1/responses': {
    read: ({ input: [system, ...messages], tools = [] }) => ({
      system,
      messages,
      tools: tools.flatMap(({ name, tools }) => tools?.map((tool) => `${name}__${tool.name}`) ?? name),
    }),
    // One answer is several items, and so are the results of its calls.
    step: (items) => 1 + items.filter((item, index) => isResult(item) && !isResult(items[index - 1])).length,
    refusal: responsesRefusal,
    write(
      { text, calls, reasoning, isCutOff, isBlocked, refusal, finish, items = [], usage = USAGE },
      { include = [] },
    ) {
      const reason = isBlocked ? 'content_filter' : isCutOff ? 'max_output_tokens' : finish;
      const encrypted_content = include.includes('reasoning.encrypted_content') ? btoa(reasoning) : null;
      const part = refusal ? { type: 'refusal', refusal } : { type: 'output_text', text, annotations: [] };
      return {
        id: `resp_${randomUUID()}`,
        incomplete_details: reason ? { reason } : null,
        output: [
          ...(reasoning ? [{ type: 'reasoning', id: `rs_${randomUUID()}`, summary: [], encrypted_content }] : []),
          ...(text || refusal
            ? [{ type: 'message', role: 'assistant', id: `msg_${randomUUID()}`, content: [part] }]
            : []),
          ...calls.map(([name, input, namespace]) => ({
            type: 'function_call',
            id: `fc_${randomUUID()}`,
            call_id: randomUUID(),
            name,
            namespace,
            arguments: typeof input === 'string' ? input : JSON.stringify(input),
          })),
          ...items,
        ],
        usage: {
          input_tokens: usage.input,
          output_tokens: usage.output,
          total_tokens: usage.input + usage.output,
          ...usage.more,
        },
      };
    },
    stream: ({ output, ...response }) =>
      [
        { type: 'response.created', response: { id: response.id } },
        ...output.map((item) => ({ type: 'response.output_item.done', item })),
        { type: 'response.completed', response },
      ]
        .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
        .join(''),
  },
  '/v1/chat/completions': {
    read: ({ messages: [system, ...messages], tools = [] }) => ({
      system,
      messages,
      tools: tools.map((tool) => tool.function.name),
    }),
    refusal: chatCompletionsRefusal,
    write: ({ text, calls, isCutOff, isBlocked, refusal, finish, usage = USAGE }) => ({
      choices: [
        {
          index: 0,
          finish_reason:
            finish ?? (isBlocked ? 'content_filter' : isCutOff ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop'),
          message: {
            role: 'assistant',
            content: text,
            refusal,
            tool_calls: calls.map(([name, input]) => ({
              id: randomUUID(),
              type: 'function',
              function: { name, arguments: typeof input === 'string' ? input : JSON.stringify(input) },
            })),
          },
        },
      ],
      usage: { prompt_tokens: usage.input, completion_tokens: usage.output, ...usage.more },
    }),
    stream({ choices: [{ message, ...choice }], usage }) {
      const delta = { ...message, tool_calls: message.tool_calls.map((call, index) => ({ ...call, index })) };
      return `data: ${JSON.stringify({ choices: [{ ...choice, delta }], usage })}\n\ndata: [DONE]\n\n`;
    },
  },
};

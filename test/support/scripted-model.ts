import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll } from 'vitest';

const USAGE = { input: 100, output: 10 };

const FORMATS = {
  '/v1/messages': {
    read: ({ system, messages, tools = [] }) => ({ system, messages, tools: tools.map(({ name }) => name) }),
    write: ({ text, calls }) => ({
      type: 'message',
      content: [
        ...(text ? [{ type: 'text', text }] : []),
        ...calls.map(([name, input]) => ({ type: 'tool_use', id: randomUUID(), name, input })),
      ],
      stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn',
      usage: { input_tokens: USAGE.input, output_tokens: USAGE.output },
    }),
  },
  '/v1/chat/completions': {
    read: ({ messages: [system, ...messages], tools = [] }) => ({
      system,
      messages,
      tools: tools.map((tool) => tool.function.name),
    }),
    write: ({ text, calls, isCutOff }) => ({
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
      usage: { prompt_tokens: USAGE.input, completion_tokens: USAGE.output },
    }),
  },
};

export const calling = (...calls) => ({ calls });
export const never = () => new Promise(() => undefined);

/** Stands in for the model alone: a real HTTP server on loopback, in Anthropic's and OpenAI's wire formats. */
export class ModelServer {
  #models = new Map();
  #server = createServer((request, response) => this.#answer(request, response));

  static forThisFile() {
    const models = new ModelServer();
    beforeAll(async () => {
      await once(models.#server.listen(0, '127.0.0.1'), 'listening');
      models.url = `http://127.0.0.1:${models.#server.address().port}`;
    });
    afterAll(() => models.#server.close().closeAllConnections());
    return models;
  }

  get config() {
    return { providers: { local: { type: 'openai-compatible', baseUrl: `${this.url}/v1` } } };
  }

  get env() {
    const keys = { ANTHROPIC_API_KEY: 'anthropic-test-key', OPENAI_API_KEY: 'openai-test-key' };
    return { ...keys, ANTHROPIC_BASE_URL: this.url, OPENAI_BASE_URL: `${this.url}/v1` };
  }

  /** A model of one test's own. Its script gives text, `calling(…)` or `{status, headers}`. Nothing means "OK". */
  model(script = () => undefined, provider = 'local') {
    const id = randomUUID();
    const model = { name: `${provider}/${id}`, script, requests: [], open: 0, mostOpen: 0 };
    this.#models.set(id, model);
    return model;
  }

  async #answer(request, response) {
    const [format, body] = [FORMATS[request.url], await json(request)];
    const model = this.#models.get(body.model);
    const { system, messages, tools } = format.read(body);
    const asked = {
      body,
      tools,
      headers: request.headers,
      at: performance.now(),
      system: JSON.stringify(system),
      prompt: messages[0].content[0]?.text ?? messages[0].content,
      latest: JSON.stringify(messages.at(-1)),
      step: (messages.length + 1) / 2,
      isQualifier: tools.length === 0,
    };

    model.requests.push(asked);
    model.mostOpen = Math.max(model.mostOpen, ++model.open);
    response.on('close', () => model.open--);

    const reply = (await model.script(asked)) ?? 'OK';
    const { status = 200, headers, text = '', calls = [] } = typeof reply === 'string' ? { text: reply } : reply;
    const error = { type: 'error', error: { type: 'api_error', message: text || 'scripted failure' } };
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(JSON.stringify(status === 200 ? format.write({ text, calls, isCutOff: reply.isCutOff }) : error));
  }
}

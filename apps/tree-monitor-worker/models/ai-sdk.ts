import { APICallError, generateText, jsonSchema, type LanguageModel, tool } from 'ai';
import { errorMessage } from '../../../libs/shared/errors/system-error.ts';
import type { Cost } from '../../../libs/shared/store/looks.ts';
import { retryAfterMs } from '../backoff.ts';
import { LookFailure } from '../look/look-failure.ts';
import type { Ask, ModelChoice } from './model.ts';

const MAX_OUTPUT_TOKENS = 4_096;

// Anthropic caches only up to a mark. The others cache the longest prefix that they have seen.
const CACHE_MARK = { anthropic: { cacheControl: { type: 'ephemeral' } } };

// A redirect would carry the key and the tree to wherever it points.
const withoutRedirects: typeof fetch = (url, init) => fetch(url, { ...init, redirect: 'error' });

// Its warnings would go to the console, in among the JSON logs.
globalThis.AI_SDK_LOG_WARNINGS = false;

export async function askThrough(choice: ModelChoice, cost: Cost): Promise<Ask> {
  const model = await languageModel(choice);

  return async ({ instructions, tools, messages, signal }) => {
    signal.throwIfAborted();
    cost.modelCalls++;

    const result = await generateText({
      model,
      instructions: { role: 'system', content: instructions, providerOptions: CACHE_MARK },
      messages,
      tools: Object.fromEntries(
        tools.map(({ name, description, inputSchema }) => [
          name,
          tool({ description, inputSchema: jsonSchema(inputSchema) }),
        ]),
      ),
      maxOutputTokens: MAX_OUTPUT_TOKENS,
      // The monitor's own backoff is the retry.
      maxRetries: 0,
      abortSignal: signal,
    }).catch((error: unknown) => {
      signal.throwIfAborted();
      throw failureOf(error, choice);
    });

    cost.inputTokens += result.usage.inputTokens ?? 0;
    cost.outputTokens += result.usage.outputTokens ?? 0;
    if (result.finishReason === 'length' && result.toolCalls.length === 0) {
      throw new LookFailure(
        'model_error',
        `The model used ${MAX_OUTPUT_TOKENS} tokens without deciding. Choose one that reasons less.`,
      );
    }

    return {
      text: result.text,
      calls: result.toolCalls.map(({ toolCallId, toolName, input }) => ({ id: toolCallId, tool: toolName, input })),
      messages: result.responseMessages.filter(({ role }) => role === 'assistant'),
    };
  };
}

async function languageModel({ type, providerName, modelId, baseUrl, apiKey }: ModelChoice): Promise<LanguageModel> {
  // Given no key, these two would send the one in their usual variable to whatever server this is.
  const settings = { baseURL: baseUrl, apiKey: apiKey ?? 'none', fetch: withoutRedirects };
  if (type === 'anthropic') return (await import('@ai-sdk/anthropic')).createAnthropic(settings)(modelId);
  // Unlike Responses, Chat Completions keeps nothing at OpenAI by default, and every gateway speaks it.
  if (type === 'openai') return (await import('@ai-sdk/openai')).createOpenAI(settings).chat(modelId);

  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  return createOpenAICompatible({ name: providerName, baseURL: baseUrl ?? '', apiKey, fetch: withoutRedirects })(
    modelId,
  );
}

function failureOf(error: unknown, { providerName, apiKeyEnv }: ModelChoice): LookFailure {
  const { statusCode, responseHeaders } = APICallError.isInstance(error) ? error : ({} as Partial<APICallError>);
  const remedy = statusCode === 401 || statusCode === 403 ? ` Check ${apiKeyEnv ?? 'its apiKeyEnv'}.` : '';
  const cause = `${providerName} ${statusCode ? `answered ${statusCode}` : 'failed'}.${remedy} ${errorMessage(error)}`;
  return new LookFailure('model_error', cause, retryAfterMs(responseHeaders?.['retry-after'], Date.now()));
}

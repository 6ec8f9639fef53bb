import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogle } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { type LanguageModel, ToolLoopAgent } from 'ai';
import type { Variables } from './config.ts';
import { Failure } from './failure.ts';

const INSTRUCTIONS = `You are an assistant in a chat, and can run commands on the user's computer with the Monitor tool.
When asked to tell them of something later, start a watch, say so, and end your turn: its output will wake you.
The user sees none of that output, and may be away. Put what they should know in your last answer of a turn.
Be brief. You may write Markdown, with paths and commands as code. A guard may have the user approve a command first.`;

// Reasoning counts too. A server of one's own may refuse a limit that its context cannot hold.
const MAX_OUTPUT_TOKENS = { provider: 16_384, ownServer: 4_096 };

// Node gives up on an answer after five minutes, and the SDK would then ask twice more.
const MODEL_TIMEOUT_MS = 240_000;

/** It has no tool of its own. Wakeful's six are added to each chat. */
export function createAgent(variables: Variables): ToolLoopAgent {
  return new ToolLoopAgent({
    id: 'chat-host',
    model: chooseModel(variables),
    instructions: INSTRUCTIONS,
    maxOutputTokens:
      variables.CHAT_MAX_OUTPUT_TOKENS ?? MAX_OUTPUT_TOKENS[hasOwnServer(variables) ? 'ownServer' : 'provider'],
    timeout: { stepMs: variables.CHAT_MODEL_TIMEOUT_MS ?? MODEL_TIMEOUT_MS },
    // By default, the Responses API keeps each request at OpenAI.
    providerOptions: { openai: { store: false } },
  });
}

function hasOwnServer({ OPENAI_BASE_URL: baseURL }: Variables): boolean {
  return baseURL !== undefined && !/(^|\.)api\.openai\.com$/.test(new URL(baseURL).hostname);
}

function chooseModel(given: Variables): LanguageModel {
  const { CHAT_MODEL: id, OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey } = given;
  // OpenAI's newest models take tools only through the Responses API, which many other servers lack.
  const api = given.CHAT_OPENAI_API ?? (hasOwnServer(given) ? 'chat-completions' : 'responses');

  if (baseURL) {
    if (!id) throw new Failure('Set CHAT_MODEL to the name of a model that OPENAI_BASE_URL serves.');
    // Tree monitors take the agent's provider by this name. As "openai", they would send a local chat to OpenAI.
    const settings = { name: 'local', baseURL, apiKey };
    if (api === 'responses') return createOpenAI({ ...settings, apiKey: apiKey ?? 'none' }).responses(id);
    return hasOwnServer(given) ? createOpenAICompatible(settings)(id) : createOpenAI(settings).chat(id);
  }
  if (given.ANTHROPIC_API_KEY) {
    // Anthropic's own libraries take this variable without the version, and the AI SDK takes it with.
    const root = (given.ANTHROPIC_BASE_URL ?? 'https://api.anthropic.com').replace(/(\/v1)?\/?$/, '');
    const settings = { apiKey: given.ANTHROPIC_API_KEY, baseURL: `${root}/v1` };
    return createAnthropic(settings)(id ?? 'claude-sonnet-5-5');
  }
  if (apiKey) {
    const openai = createOpenAI({ apiKey, baseURL: 'https://api.openai.com/v1' });
    return openai[api === 'responses' ? 'responses' : 'chat'](id ?? 'gpt-5.4-mini');
  }
  if (given.GOOGLE_GENERATIVE_AI_API_KEY) {
    const settings = { apiKey: given.GOOGLE_GENERATIVE_AI_API_KEY, baseURL: given.GOOGLE_GENERATIVE_AI_BASE_URL };
    return createGoogle(settings)(id ?? 'gemini-flash-latest');
  }

  throw new Failure(
    'It needs a model. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GOOGLE_GENERATIVE_AI_API_KEY; ' +
      'or, for an OpenAI-compatible server, OPENAI_BASE_URL and CHAT_MODEL.',
  );
}

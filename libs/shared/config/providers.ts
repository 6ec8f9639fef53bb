import type { Config } from './config-schema.ts';

export type Provider = Omit<Config['providers'][string], 'baseUrl'> & { baseUrl?: string };

/** Anthropic and OpenAI by their usual variables, and then those of the config, which may replace them. */
export function providersOf(config: Config, env: NodeJS.ProcessEnv = process.env): Map<string, Provider> {
  // Anthropic's own libraries take this variable without the version, and the AI SDK takes it with.
  const anthropicUrl = env.ANTHROPIC_BASE_URL?.replace(/(?<=.)(?:\/v1)?\/?$/, '/v1');

  return new Map<string, Provider>([
    ['anthropic', { type: 'anthropic', baseUrl: anthropicUrl || undefined, apiKeyEnv: 'ANTHROPIC_API_KEY' }],
    ['openai', { type: 'openai', baseUrl: env.OPENAI_BASE_URL || undefined, apiKeyEnv: 'OPENAI_API_KEY' }],
    ...Object.entries(config.providers),
  ]);
}

export function providerKeyNames(config: Config): string[] {
  return [...providersOf(config).values()].flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []);
}

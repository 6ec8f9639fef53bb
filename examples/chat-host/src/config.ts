import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { Failure } from './failure.ts';

const PORT = 'must be a port from 0 to 65535';
const TOKENS = 'must be a whole number of at least 16';
const TIMEOUT = 'must be a number of milliseconds from 100 to 3600000';
const FOR_MONITORS = ['ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', 'OPENAI_API_KEY', 'OPENAI_BASE_URL'] as const;

const token = z.string().regex(/^[!-~]+$/, 'must be one word, as it was given to you');
const url = z.url({ protocol: /^https?$/, error: 'must be a URL that begins with http:// or https://' });
const ids = (id: RegExp, example: string): z.ZodType<string[], string> =>
  z
    .string()
    .transform((list) => list.split(/[\s,]+/).filter(Boolean))
    .refine((list) => list.length > 0 && list.every((item) => id.test(item)), `must list user ids, as in ${example}`);

const variables = z
  .object({
    ANTHROPIC_API_KEY: token,
    ANTHROPIC_BASE_URL: url,
    OPENAI_API_KEY: token,
    OPENAI_BASE_URL: url,
    GOOGLE_GENERATIVE_AI_API_KEY: token,
    GOOGLE_GENERATIVE_AI_BASE_URL: url,
    CHAT_MODEL: z.string(),
    CHAT_OPENAI_API: z.enum(['responses', 'chat-completions'], 'must be responses or chat-completions'),
    CHAT_MAX_OUTPUT_TOKENS: z.coerce.number(TOKENS).int(TOKENS).min(16, TOKENS),
    CHAT_MODEL_TIMEOUT_MS: z.coerce.number(TIMEOUT).int(TIMEOUT).min(100, TIMEOUT).max(3_600_000, TIMEOUT),
    CHAT_PORT: z.coerce.number(PORT).int(PORT).min(0, PORT).max(65_535, PORT),
    CHAT_DATA: z.string(),
    CHAT_WORKSPACE: z.string(),
    CHAT_PUSH_CONTACT: z.url({ protocol: /^(https|mailto)$/, error: 'must begin with mailto: or https://' }),
    TELEGRAM_BOT_TOKEN: token,
    TELEGRAM_ALLOWED_USERS: ids(/^[1-9]\d*$/, '12345,67890'),
    TELEGRAM_API_URL: url,
    SLACK_BOT_TOKEN: token,
    SLACK_APP_TOKEN: token,
    SLACK_ALLOWED_USERS: ids(/^[UW][A-Z0-9]+$/, 'U012AB3CD,U045EF6GH'),
    SLACK_API_URL: url,
  })
  .partial();

type Environment = Record<string, string | undefined>;
export type Variables = z.output<typeof variables>;

export interface Config {
  variables: Variables;
  port: number;
  dataFolder: string;
  workspace: string;
  /** What a watch's command gets. */
  commandEnv: Environment;
  /** What Wakeful gets if this host starts it: that, and the keys which tree monitors can use. */
  serviceEnv: Environment;
  /** This host's keys and tokens, for a command that prints one from a file. */
  secrets: string[];
  telegram?: { token: string; allowedUsers: string[]; apiUrl?: string };
  slack?: { botToken: string; appToken: string; allowedUsers: string[]; apiUrl?: string };
}

export function readConfig(env: Environment): Config {
  const set = Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]);
  const { data: given, error } = variables.safeParse(Object.fromEntries(set));
  if (error) throw new Failure(error.issues.map(({ path, message }) => `${path.join('.')} ${message}.`).join(' '));

  const requireVariable = <Name extends keyof Variables>(name: Name, why: string): NonNullable<Variables[Name]> => {
    const value = given[name];
    if (value === undefined) throw new Failure(`Set ${name}: ${why}.`);
    return value;
  };
  const listed = (name: 'TELEGRAM_ALLOWED_USERS' | 'SLACK_ALLOWED_USERS'): string[] =>
    requireVariable(name, 'the agent runs commands, so it answers only the user ids that you list');

  // npm runs a script in its package's folder, and names the user's own in INIT_CWD.
  const here = env.INIT_CWD ?? process.cwd();
  const workspace = resolve(here, given.CHAT_WORKSPACE ?? '.');
  if (!statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Failure(`CHAT_WORKSPACE must be a folder, and ${workspace} is none.`);
  }

  const commandEnv = commandEnvOf(env);
  const config: Config = {
    variables: given,
    port: given.CHAT_PORT ?? 7440,
    dataFolder: resolve(
      here,
      given.CHAT_DATA ?? join(env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'wakeful-chat-host'),
    ),
    workspace,
    commandEnv,
    serviceEnv: { ...commandEnv, ...Object.fromEntries(FOR_MONITORS.map((name) => [name, given[name]])) },
    secrets: Object.entries(given).flatMap(([name, value]) =>
      value && /_(KEY|TOKEN)$/.test(name) ? String(value) : [],
    ),
  };
  if (given.TELEGRAM_BOT_TOKEN) {
    const allowedUsers = listed('TELEGRAM_ALLOWED_USERS');
    config.telegram = { token: given.TELEGRAM_BOT_TOKEN, allowedUsers, apiUrl: given.TELEGRAM_API_URL };
  }
  if (given.SLACK_BOT_TOKEN || given.SLACK_APP_TOKEN) {
    config.slack = {
      botToken: requireVariable('SLACK_BOT_TOKEN', 'Slack needs it as well as the app token'),
      appToken: requireVariable('SLACK_APP_TOKEN', "Slack's Socket Mode needs it as well as the bot token"),
      allowedUsers: listed('SLACK_ALLOWED_USERS'),
      apiUrl: given.SLACK_API_URL,
    };
  }
  return config;
}

/** Without this host's keys and tokens, and without what npm added, which would point a command at this package. */
function commandEnvOf(env: Environment): Environment {
  const kept = Object.entries(env).filter(([name]) => !(name in variables.shape) && !name.startsWith('npm_'));
  const folders = env.PATH?.split(':').filter((folder) => !folder.endsWith('/node_modules/.bin'));
  return { ...Object.fromEntries(kept), PATH: folders?.join(':') };
}

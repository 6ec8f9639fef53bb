import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import type { Config } from '../../../libs/shared/config/config-schema.ts';
import type { NotifyPlace } from '../../../libs/shared/config/notify-schema.ts';
import { providerKeyNames } from '../../../libs/shared/config/providers.ts';
import { isUrgent } from '../../../libs/shared/notifications/timing.ts';
import type { Payload } from '../../../libs/shared/notifications/write-message.ts';
import { errorCode } from '../../../libs/shared/platform/errors/system-error.ts';
import { findProgram } from '../../../libs/shared/platform/system/find-program.ts';
import type { Environment } from '../../../libs/shared/redaction/environment-secrets.ts';
import { desktopProgram, slackBody, slackUrlProblem } from './formats.ts';
import { postJson } from './post-json.ts';
import { runProgram } from './run-program.ts';
import type { SendResult } from './send-result.ts';

const OWN_SECRETS = ['WAKEFUL_SECRET', 'WAKEFUL_TOKEN', 'REDIS_URL'];

/** How this process would send to one place. */
export interface Sender {
  type: NotifyPlace['type'];
  /** Its entry in the config. It may hold a secret. */
  key: string;
  /** For logs and the terminal. */
  name: string;
  /** What it takes from the environment. It may hold a secret. */
  needs: (string | undefined)[];
  /** What is known to be missing, before any try. */
  problem?: string;
  /** Never rejects. */
  send(payload: Payload, signal?: AbortSignal): Promise<SendResult>;
}

type Way = Omit<Sender, 'type' | 'key'>;

/** A place that the config has twice is told once. */
export function sendersOf(config: Config, all: Environment = process.env): Sender[] {
  const hidden = [...OWN_SECRETS, ...providerKeyNames(config)];
  const env = Object.fromEntries(Object.entries(all).filter(([name]) => !hidden.includes(name)));
  const failed = (error: unknown): SendResult => ({ ok: false, reason: `it failed (${errorCode(error) ?? 'error'})` });

  return [...new Map(config.notify.map((place) => [JSON.stringify(place), place]))].map(([key, place]) => {
    const way = wayTo(place, env, all);
    return { ...way, type: place.type, key, send: (payload, signal) => way.send(payload, signal).catch(failed) };
  });
}

/** Equal for two processes that would send to the same places in the same way. */
export function fingerprintOfSenders(senders: Sender[]): string {
  const lines = senders.map(({ key, needs }) => JSON.stringify([key, needs])).sort();
  return createHash('sha256').update(lines.join('\n')).digest('hex').slice(0, 16);
}

function wayTo(place: NotifyPlace, env: Environment, all: Environment): Way {
  switch (place.type) {
    case 'webhook':
      return {
        name: `webhook ${new URL(place.url).host}`,
        needs: [],
        send: (payload, signal) => postJson(place.url, payload, signal),
      };

    case 'slack': {
      const url = all[place.urlEnv]?.trim() ?? '';
      const problem = slackUrlProblem(place.urlEnv, url);
      return {
        name: `slack ${place.urlEnv}`,
        needs: [url],
        problem,
        send: async ({ text }, signal) =>
          problem ? { ok: false, reason: problem } : postJson(url, slackBody(text), signal),
      };
    }

    case 'command': {
      const way = byProgram(
        place.command,
        'give the absolute path of an executable file, or a name on PATH',
        env,
        (payload) => ({
          args: place.args,
          input: `${JSON.stringify(payload)}\n`,
        }),
      );
      return { ...way, name: `command ${basename(place.command)}` };
    }

    case 'desktop': {
      const { name, remedy, variables, args } = desktopProgram();
      const way = byProgram(name, remedy, env, ({ kind, text }) => ({
        args: args(text, kind !== 'test' && isUrgent({ kind })),
        input: '',
      }));
      return { ...way, name: 'desktop', needs: [...way.needs, ...variables.map((variable) => env[variable])] };
    }
  }
}

function byProgram(
  command: string,
  remedy: string,
  env: Environment,
  call: (payload: Payload) => { args: string[]; input: string },
): Omit<Way, 'name'> {
  const missing = `${basename(command)} was not found: ${remedy}`;
  const found = findProgram(command, env.PATH);

  return {
    needs: [found],
    problem: found ? undefined : missing,
    async send(payload, signal) {
      // It may have been installed since.
      const program = findProgram(command, env.PATH);
      return program ? runProgram({ program, env, ...call(payload) }, signal) : { ok: false, reason: missing };
    },
  };
}

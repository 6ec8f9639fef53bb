// What several checks need, read once. A part that cannot be read is kept as an error, for one check to report.
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Config, configSchema } from '../../../libs/shared/config/config-schema.ts';
import { loadConfig } from '../../../libs/shared/config/load-config.ts';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { findHome, type Home } from '../../../libs/shared/platform/home/home.ts';
import { namedTarget, type Target } from '../service/locate.ts';
import { findService, type LocalService } from '../service/service-file.ts';
import type { Environment } from '../service/variables.ts';
import { readEnvFile } from '../unit/env-file.ts';
import { type InstalledUnit, installedUnit } from '../unit/unit-file.ts';
import { type Answer, askService } from './ask-service.ts';

export interface Situation {
  home: Home;
  /** The service that hosts would use now. */
  target: Target | undefined;
  /** Whether `WAKEFUL_URL` names a service that is not this home's. Its config and variables cannot be seen from here. */
  isElsewhere: boolean;
  local: LocalService | undefined;
  unit: InstalledUnit | undefined;
  /** What the next service would be started with: the unit's file of variables, or else this shell's. */
  nextEnv: Environment;
  answer: Promise<Answer | Error | undefined>;
  configFile: string;
  /** The defaults, if the file is broken. */
  config: Config;
  unreadable: Partial<Record<'url' | 'service' | 'unit' | 'env' | 'config', string>>;
}

export function readSituation(givenConfig: string | undefined): Situation {
  const home = findHome();
  const unreadable: Situation['unreadable'] = {};
  const attempt = <T>(part: keyof typeof unreadable, read: () => T): T | undefined => {
    try {
      return read();
    } catch (error) {
      unreadable[part] = errorMessage(error);
      return undefined;
    }
  };

  const named = attempt('url', namedTarget);
  const running = attempt('service', () => findService(home));
  const installed = attempt('unit', () => installedUnit(home));
  const isElsewhere = Boolean(unreadable.url || (named && !isAddressOf(running, named)));
  const [local, unit] = isElsewhere ? [] : [running, installed];
  const target = isElsewhere ? named : (named ?? (local && { url: local.url, isLocal: true }));

  const nextEnv = unit ? { PATH: process.env.PATH, ...attempt('env', () => readEnvFile(home)) } : process.env;
  const chosen = givenConfig ?? (local ? local.launch?.config : unit?.flags.config);
  const configFile = resolve(chosen ?? home.config);
  const config = attempt('config', () => {
    // To read a pipe would wait for ever.
    if (existsSync(configFile) && !statSync(configFile).isFile()) throw new Failure(`${configFile} is not a file.`);
    return loadConfig(home, chosen);
  });

  return {
    ...{ home, target, isElsewhere, local, unit, nextEnv, configFile, unreadable },
    config: config ?? configSchema.parse({}),
    answer: Promise.resolve(target && askService(home, target)),
  };
}

/** What the service answered, if one runs and it did. */
export async function answerOf(situation: Situation): Promise<Answer | undefined> {
  const answer = await situation.answer;
  return answer instanceof Error ? undefined : answer;
}

function isAddressOf(service: LocalService | undefined, { url, isLocal }: Target): boolean {
  return service !== undefined && isLocal && new URL(url).port === new URL(service.url).port;
}

import { pino } from 'pino';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { checkServer, OLDEST_REDIS } from '../../../libs/shared/platform/redis/check-server.ts';
import { describeAddress, outsideRedis } from '../../../libs/shared/platform/redis/connect.ts';
import { checkDataFormat } from '../redis/check-data-format.ts';
import { run } from '../redis/fetchers.ts';
import { canFetchRedis, type RedisProgram, redisAtHand } from '../redis/find-server.ts';
import { type Finding, fault, note, ok } from './finding.ts';
import { elsewhere, installPackage, RESTART } from './fixes.ts';
import { setVariable } from './service-variables.ts';
import { answerOf, type Situation } from './situation.ts';

const VERSION_TIMEOUT_MS = 5_000;

export async function checkRedis(situation: Situation): Promise<Finding[]> {
  const { isElsewhere, local, nextEnv } = situation;
  const live = (await answerOf(situation))?.status.parts.redis;
  if (live?.ok) return [ok('It answers the service.')];
  if (isElsewhere) return [live ? fault(live.detail, elsewhere(RESTART)) : note('Only the service could tell.')];
  if (live) {
    const isOutside = local?.launch?.variables.includes('REDIS_URL');
    return [fault(live.detail, isOutside ? setVariable(situation, 'REDIS_URL') : RESTART)];
  }

  try {
    const outside = outsideRedis(nextEnv);
    if (!outside) return [await checkOwnRedis(situation)];

    await checkServer(outside, pino({ enabled: false }));
    return [ok(`The one in REDIS_URL answers, at ${describeAddress(outside)}.`)];
  } catch (error) {
    return [fault(errorMessage(error), setVariable(situation, 'REDIS_URL'))];
  }
}

async function checkOwnRedis(situation: Situation): Promise<Finding> {
  const fix = installPackage('redis-server') ?? setVariable(situation, 'REDIS_URL');
  const program = redisAtHand();
  if (!program) {
    return canFetchRedis()
      ? note('There is none yet. The first start fetches one, and needs the network for that.', "wakeful watch 'true'")
      : fault('There is no redis-server on PATH, and no way to fetch one.', fix);
  }

  try {
    const version = await versionOf(program);
    if (version.localeCompare(OLDEST_REDIS, 'en', { numeric: true }) < 0) {
      return fault(`${program.path} is version ${version}, and Wakeful needs ${OLDEST_REDIS} or later.`, fix);
    }
    await checkDataFormat(program, situation.home.redis);
    return ok(`Version ${version}, at ${program.path}.`);
  } catch (error) {
    return fault(errorMessage(error), fix);
  }
}

async function versionOf({ path, env }: RedisProgram): Promise<string> {
  const signal = AbortSignal.timeout(VERSION_TIMEOUT_MS);
  const banner = await run(path, ['--version'], { cwd: '/', env, signal }).catch(errorMessage);
  const version = /\bv=([\d.]+)/.exec(banner)?.[1];
  if (!version) throw new Error(`${path} does not run (${banner.trim()}).`);
  return version;
}

import type { Redis } from 'ioredis';
import { errorMessage } from '../errors/system-error.ts';
import { throwIfOutage } from '../store/errors.ts';

/** The rules that give a Redis user all that Wakeful needs. docs/configuration.md has them too. */
export const ACL_RULES =
  '~wakeful:* resetchannels &wakeful:* +@read +@write +@scripting +@pubsub +@connection +@transaction -@dangerous +client|setname +info +select +time';

const PROBE = 'wakeful:probe';

// Redis counts a command's arguments, then checks the user's rights, and only then reads the arguments. So each of
// these is sent with the probe's name for every argument. They are listed by how many they take.
const COMMANDS = [
  'ping time info',
  'get mget type scan incr exists persist pttl hgetall hkeys hvals llen scard smembers zcard zpopmin',
  'pexpire hget hmget hexists hdel lindex lpos lpush rpush rpoplpush sadd srem sismember zrem zscore bzpopmin publish',
  'hset hmset hsetnx hincrby lrange lrem ltrim xtrim zadd zrange zrangebyscore zrevrange zrevrangebyscore ' +
    'zremrangebyrank zremrangebyscore zunionstore',
  'xadd',
];

export const PROBES: [command: string, ...args: string[]][] = [
  // With text in the key, the other writes fail for its type and change nothing.
  ['set', PROBE, 'text', 'PX', '5000'],
  ...COMMANDS.flatMap((names, count) =>
    names.split(' ').map((name): [string, ...string[]] => [name, ...Array<string>(count).fill(PROBE)]),
  ),
  ['del', PROBE],
  ['eval', 'return 0', '0'],
  ['evalsha', '0'.repeat(40), '0'],
  ['subscribe', PROBE],
];

/** What this connection's user lacks, in words. The connection is good for nothing else afterwards. */
export async function missingRights(redis: Redis): Promise<string[]> {
  const commands: string[] = [];
  const patterns = new Set<string>();

  const replies = await Promise.allSettled(PROBES.map(([command, ...args]) => redis.call(command, ...args)));
  for (const [index, [command]] of PROBES.entries()) {
    const reply = replies[index];
    if (reply?.status !== 'rejected') continue;

    throwIfOutage(reply.reason);
    const refusal = errorMessage(reply.reason);
    if (!refusal.startsWith('NOPERM')) continue;

    if (refusal.includes(' to run ')) commands.push(command.toUpperCase());
    else patterns.add(/^(publish|subscribe)$/.test(command) ? 'the channels wakeful:*' : 'the keys wakeful:*');
  }

  const named = commands.length > 0 ? [`the command${commands.length > 1 ? 's' : ''} ${commands.join(', ')}`] : [];
  return [...patterns, ...named];
}

import { setTimeout as sleep } from 'node:timers/promises';
import { LEASE_MS } from './cluster.ts';

// Each of these inflicts one fault after another, so that faults overlap.
const LANES = 3;

const ROLES = ['api', 'watcher', 'wake', 'tree-monitor'];
const LINK_FAULTS = { cut: 'cut', 'half-open': 'halfOpen', 'lose replies on': 'loseReplies', delay: 'delay' };

async function forAWhile(ms, ...mends) {
  await sleep(ms);
  await Promise.all(mends.map((mend) => mend()));
}

/** Every kind of fault: what it may strike, and what it does to that. */
function catalogue(cluster, hosts) {
  const membersOf = (role) => cluster.members.filter((member) => member.role === role);
  const links = cluster.members.map(({ link, name }) => Object.assign(link, { name }));
  const byWebhook = hosts.filter((host) => host.byWebhook);
  const redis = [{ name: 'redis' }];

  const manner = (name, targets) => ({
    targets,
    inflict(host, ms) {
      host.manner = name;
      return forAWhile(ms, () => Object.assign(host, { manner: 'prompt' }));
    },
  });

  const kill = async (member, ms) => {
    member.staysDown = sleep(ms);
    await member.running.signal('SIGKILL');
    await member.untilUp();
  };
  const freeze = (member, ms) => {
    member.signal('SIGSTOP');
    return forAWhile(LEASE_MS + 500 + ms / 2, () => member.signal('SIGCONT'));
  };

  return {
    ...Object.fromEntries(ROLES.map((role) => [`kill ${role}`, { targets: membersOf(role), inflict: kill }])),
    ...Object.fromEntries(ROLES.map((role) => [`freeze ${role}`, { targets: membersOf(role), inflict: freeze }])),
    ...Object.fromEntries(
      Object.entries(LINK_FAULTS).map(([name, method]) => [
        `${name} a link`,
        { targets: links, inflict: (link, ms) => forAWhile(ms, link[method]()) },
      ]),
    ),
    'kill Redis': {
      targets: redis,
      async inflict() {
        cluster.signalRedis('SIGKILL');
        await sleep(100);
        await cluster.redis.ping();
      },
    },
    'freeze Redis': {
      targets: redis,
      inflict(_, ms) {
        cluster.signalRedis('SIGSTOP');
        return forAWhile(ms, () => cluster.signalRedis('SIGCONT'));
      },
    },
    'receiver refuses': { targets: byWebhook, inflict: (host, ms) => forAWhile(ms, host.stopListening()) },
    'receiver is busy': manner('busy', hosts),
    'receiver hangs': manner('hang', hosts),
    'receiver resets': manner('reset', byWebhook),
    'receiver answers late': manner('late', hosts),
    'receiver answers twice': manner('twice', hosts),
  };
}

/** Deals the faults like cards, so that every kind has come before any comes again. Gives the record of them. */
export async function inflictFaults(cluster, hosts, count, chance) {
  const kinds = Object.entries(catalogue(cluster, hosts));
  const plan = Array.from({ length: Math.ceil(count / kinds.length) }, () => chance.shuffle(kinds))
    .flat()
    .slice(0, count)
    .map(([kind, { targets, inflict }]) => ({
      ...{ kind, inflict, target: chance.pick(targets) },
      ...{ pauseMs: chance.between(0, 1_000), lastsMs: chance.between(100, 4_500) },
    }));

  const record = [];
  const lastOn = new Map();
  const lane = async () => {
    for (let fault = plan.shift(); fault; fault = plan.shift()) {
      const { kind, target, inflict, pauseMs, lastsMs } = fault;
      const over = Promise.all([lastOn.get(target), sleep(pauseMs)]).then(async () => {
        const from = Date.now();
        await inflict(target, lastsMs);
        record.push({ kind, target: target.name, from, to: Date.now() });
      });
      lastOn.set(target, over);
      await over;
    }
  };
  await Promise.all(Array.from({ length: LANES }, lane));
  return record;
}

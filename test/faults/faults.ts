import { setTimeout as sleep } from 'node:timers/promises';
import { LEASE_MS } from './cluster.ts';
import { signalIfAlive, untilDead } from './keeper.ts';

// This many loops each inject one fault after another, so that faults overlap.
const CONCURRENT_FAULTS = 3;

export const CLOCK_SHIFT_S = 120;

const ROLES = ['api', 'watcher', 'wake', 'tree-monitor'];
const LINK_FAULTS = { cut: 'cut', 'half-open': 'halfOpen', 'lose replies on': 'loseReplies', delay: 'delay' };

async function forAWhile(ms, ...mends) {
  await sleep(ms);
  await Promise.all(mends.map((mend) => mend()));
}

/** A fault that ends a keeper gives its pid and machine, for the checker. */
function keeperFaults({ keepers }) {
  // The other is never ended, so its watches have no excuse, and it runs the old build to the last.
  const mortal = keepers.at(-1);

  const ending = (target, strike) => ({
    targets: [target],
    async inject(_, ms) {
      const found = await mortal.find();
      await strike(found, ms);
      await untilDead(found.pid);
      return { endedKeeper: found.pid, machine: mortal.watcher.machine };
    },
  });

  return {
    'stop keeper': ending(mortal, ({ pid }) => signalIfAlive(pid, 'SIGTERM')),
    'kill keeper': ending(mortal, ({ pid }) => signalIfAlive(pid, 'SIGKILL')),
    'kill keeper and its guard': ending(mortal, ({ pid, guard }) => {
      // Frozen, it cannot replace its guard.
      signalIfAlive(pid, 'SIGSTOP');
      for (const each of [guard, pid]) signalIfAlive(each, 'SIGKILL');
    }),
    'kill keeper and its watcher': ending(mortal.watcher, ({ pid }, ms) => {
      const restarted = mortal.watcher.restart('SIGKILL', ms);
      signalIfAlive(pid, 'SIGKILL');
      return restarted;
    }),
    'freeze keeper': {
      targets: keepers,
      async inject(keeper, ms) {
        const { pid } = await keeper.find();
        signalIfAlive(pid, 'SIGSTOP');
        await forAWhile(ms, () => signalIfAlive(pid, 'SIGCONT'));
      },
    },
  };
}

/** Every kind of fault: what it may strike, and what it does to that. */
function catalogue(cluster, hosts) {
  const membersOf = (role) => cluster.members.filter((member) => member.role === role);
  const links = cluster.members.map(({ link, name }) => Object.assign(link, { name }));
  const byWebhook = hosts.filter((host) => host.byWebhook);
  const redis = [{ name: 'redis' }];
  const clock = [{ name: 'clock' }];
  const setClock = (seconds) => ({
    targets: clock,
    async inject(_, ms) {
      cluster.clock.setOffset(seconds);
      await forAWhile(ms, () => cluster.clock.setOffset(0));
      return { clockShiftMs: 1_000 * seconds };
    },
  });

  const behaviour = (name, targets) => ({
    targets,
    inject(host, ms) {
      host.behaviour = name;
      return forAWhile(ms, () => Object.assign(host, { behaviour: 'prompt' }));
    },
  });

  const kill = (member, ms) => member.restart('SIGKILL', ms);
  const freeze = (member, ms) => {
    member.signal('SIGSTOP');
    return forAWhile(LEASE_MS + 500 + ms / 2, () => member.signal('SIGCONT'));
  };

  return {
    ...Object.fromEntries(ROLES.map((role) => [`kill ${role}`, { targets: membersOf(role), inject: kill }])),
    ...Object.fromEntries(ROLES.map((role) => [`freeze ${role}`, { targets: membersOf(role), inject: freeze }])),
    ...Object.fromEntries(
      Object.entries(LINK_FAULTS).map(([name, method]) => [
        `${name} a link`,
        { targets: links, inject: (link, ms) => forAWhile(ms, link[method]()) },
      ]),
    ),
    'stop watcher': { targets: cluster.watchers, inject: (member, ms) => member.restart('SIGTERM', ms) },
    ...keeperFaults(cluster),
    'kill Redis': {
      targets: redis,
      async inject() {
        cluster.signalRedis('SIGKILL');
        await sleep(100);
        await cluster.redis.ping();
      },
    },
    'freeze Redis': {
      targets: redis,
      inject(_, ms) {
        cluster.signalRedis('SIGSTOP');
        return forAWhile(ms, () => cluster.signalRedis('SIGCONT'));
      },
    },
    "fill Redis's disk": {
      targets: redis,
      async inject(_, ms) {
        cluster.disk.fill();
        await forAWhile(ms, cluster.disk.free);
        // Until then, Redis has writes in memory alone, which the next fault could kill.
        while (!(await cluster.redis.info('persistence')).includes('aof_last_write_status:ok')) await sleep(100);
      },
    },
    'set the clock ahead': setClock(CLOCK_SHIFT_S),
    'set the clock back': setClock(-CLOCK_SHIFT_S),
    'receiver refuses': { targets: byWebhook, inject: (host, ms) => forAWhile(ms, host.stopListening()) },
    'receiver is busy': behaviour('busy', hosts),
    'receiver hangs': behaviour('hang', hosts),
    'receiver resets': behaviour('reset', byWebhook),
    'receiver answers late': behaviour('late', hosts),
    'receiver answers twice': behaviour('twice', hosts),
  };
}

/** Deals faults in shuffled rounds, so that every kind occurs before any is repeated. */
export function planFaults(cluster, hosts, count, random) {
  const kinds = Object.entries(catalogue(cluster, hosts));
  return Array.from({ length: Math.ceil(count / kinds.length) }, () => random.shuffle(kinds))
    .flat()
    .slice(0, count)
    .map(([kind, { targets, inject }]) => ({
      ...{ kind, inject, target: random.pick(targets) },
      ...{ pauseMs: random.between(0, 1_000), lastsMs: random.between(100, 4_500) },
    }));
}

/** Gives the record of them, once all are over. */
export async function injectFaults(faults) {
  const plan = [...faults];
  const record = [];
  const lastOn = new Map();
  const injectInTurn = async () => {
    for (let fault = plan.shift(); fault; fault = plan.shift()) {
      const { kind, target, inject, pauseMs, lastsMs } = fault;
      const over = Promise.all([lastOn.get(target), sleep(pauseMs)]).then(async () => {
        const from = Date.now();
        const { endedKeeper, machine, clockShiftMs } = (await inject(target, lastsMs)) ?? {};
        record.push({ kind, target: target.name, from, to: Date.now(), endedKeeper, machine, clockShiftMs });
      });
      lastOn.set(target, over);
      await over;
    }
  };
  await Promise.all(Array.from({ length: CONCURRENT_FAULTS }, injectInTurn));
  return record;
}

import { execFileSync } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Place } from '../support/place.ts';
import { processesNamed, processesOf } from '../support/processes.ts';
import { checkHistory, durableWatchesIn } from './check-history.ts';
import { Cluster, MACHINES } from './cluster.ts';
import { CLOCK_SHIFT_S, injectFaults, planFaults } from './faults.ts';
import { Host } from './host.ts';
import { SeededRandom } from './seeded-random.ts';
import { upgradeInMidRun } from './upgrade.ts';
import { keepProbing, keepTryingGates, keepWatching, probe, readStarts, startWatch } from './workload.ts';

const FAULTS = Number(process.env.FAULTS ?? 40);
const SEED = process.env.TEST_SEED ?? '1';
const [HOSTS, WATCHES_PER_HOST] = [10, 5];
// Longer than the longest backoff, and than BullMQ takes to give up on a job whose worker died.
const SETTLE_TIMEOUT_MS = 100_000;
// A key that expires, as BullMQ's locks do, lasts longer by as much as the clock has gone back since it was set.
const KEYS_TIMEOUT_MS = SETTLE_TIMEOUT_MS + 1_000 * CLOCK_SHIFT_S;

/** Polls until nothing is left, or the timeout passes. Gives what is left. */
async function waitUntilNoneLeft(findLeftovers, timeoutMs = SETTLE_TIMEOUT_MS) {
  for (const until = performance.now() + timeoutMs; ; await sleep(500)) {
    const left = await findLeftovers();
    if (left.length === 0 || performance.now() > until) return left;
  }
}

async function readProjections(cluster) {
  const items = [];
  for (let cursor = ''; cursor !== null; ) {
    const { body } = await cluster.requestUntilAnswered(
      cluster.tokens.operator,
      'GET',
      `/v1/watches?limit=1000${cursor && `&cursor=${cursor}`}`,
    );
    items.push(...body.items);
    cursor = body.nextCursor;
  }
  return items;
}

/**
 * A process that was frozen may add a job after its watch has settled. Nothing is owed, so the job would lie there until
 * retention ends. This has a worker take it, which must wake nobody.
 */
async function takeLateJobs(cluster) {
  const waiting = new Set(await cluster.redis.keys('wakeful:queue:*:wait'));
  for (const { monitorId, terminalOutcome } of await readProjections(cluster)) {
    if (terminalOutcome && waiting.has(`wakeful:queue:${monitorId}:wait`))
      await cluster.redis.zadd('wakeful:doorbell', 0, monitorId);
  }
}

/** Once the faults are over, every conversation must get a new wake, a durable one, and a new directive. */
async function findStuck(cluster, hosts, { deliveries, watches }) {
  const hasCome = (text) => deliveries.some(({ body }) => (body.message ?? body.description).includes(text));
  const unanswered = await Promise.all(
    hosts.flatMap((host) => [
      waitUntilNoneLeft(async () => {
        const tool = await probe(host);
        await sleep(3_000);
        return hasCome(`"${tool}"`) ? [] : [`the monitor of ${host.name}`];
      }),
      ...[true, undefined].map((durable) =>
        waitUntilNoneLeft(async () => {
          const plan = { tag: `last-${crypto.randomUUID()}`, durable, lines: 1, exitCode: 0, timeoutMs: 60_000 };
          const watch = await startWatch(host, plan);
          watches.push(watch);
          await sleep(3_000);
          return hasCome(watch.tag) ? [] : [`a new watch of ${host.name}`];
        }),
      ),
    ]),
  );

  await takeLateJobs(cluster);
  const findWaiting = async () =>
    (await cluster.redis.keys('wakeful:*')).filter((key) => /:(wait|active|doorbell|backlog)$/.test(key));
  const waiting = await waitUntilNoneLeft(findWaiting, KEYS_TIMEOUT_MS);
  return [...unanswered.flat(), ...waiting];
}

/** Ends the conversations, and restarts the roles that sweep with the shortest retention. Gives the keys that stay. */
async function outlastRetention(cluster, hosts, history) {
  await Promise.all(hosts.map((host) => host.close()));
  cluster.configure({ retention: { endedMs: 1_000, historyMs: 1_000 } });
  for (const member of cluster.members) if (['api', 'wake'].includes(member.role)) member.signal('SIGTERM');

  const keysLeft = (keys) => checkHistory({ ...history, keys }).filter(({ kind }) => kind === 'key_left');
  await waitUntilNoneLeft(async () => keysLeft(await cluster.redis.keys('*')), KEYS_TIMEOUT_MS);
  return cluster.redis.keys('*');
}

/** With no durable watch left, the roles must take their keepers and guards with them. Gives the pids that stay. */
async function outlastRoles(cluster) {
  await cluster.stopRoles();
  return waitUntilNoneLeft(() => processesNamed(cluster.buildsFolder));
}

/** Half of the faults come before the upgrade, and half after. */
async function injectAroundUpgrade(cluster, hosts, history, random) {
  const plan = planFaults(cluster, hosts, FAULTS, random);
  const before = await injectFaults(plan.splice(0, FAULTS / 2));
  history.upgrade = await upgradeInMidRun(cluster, hosts, history.watches);
  history.faults = [...before, ...(await injectFaults(plan))];
}

function summarise(history, seconds) {
  const { faults, deliveries, projections, starts } = history;
  const { spared, adopted } = durableWatchesIn(history);
  const count = (items, by) =>
    Object.fromEntries([...Map.groupBy(items, by)].map(([name, all]) => [name, all.length]).sort());
  const watches = Object.values(projections);
  const total = (counter) => watches.reduce((sum, { counters }) => sum + counters[counter], 0);

  return {
    seconds,
    faults: count(faults, ({ kind }) => kind),
    commands: starts.length,
    endings: count(watches, ({ state }) => state),
    durable: {
      commands: starts.filter(({ id }) => projections[id]?.durable).length,
      spared: spared.length,
      adopted: adopted.length,
      endings: count(
        watches.filter(({ durable }) => durable),
        ({ state }) => state,
      ),
    },
    gates: count(history.gates, ({ kind }) => kind),
    deliveries: count(deliveries, ({ kind }) => kind),
    lines: { observed: total('linesObserved'), delivered: total('linesDelivered'), dropped: total('droppedLines') },
  };
}

test(`the promises hold through ${FAULTS} faults, with seed ${SEED}`, {
  timeout: 900_000 + 5_000 * FAULTS,
}, async () => {
  const place = Place.forThisTest();
  execFileSync('mkfifo', [join(place.work, 'silence')]);
  const cluster = await new Cluster().start(place);
  onTestFinished(() => cluster.stop());

  const random = new SeededRandom(SEED);
  const history = { deliveries: [], watches: [], gates: [] };
  const hosts = Array.from({ length: HOSTS }, (_, index) => {
    const settings = { name: `host-${index}`, machine: MACHINES[index % 2], byWebhook: index % 5 < 3 };
    return new Host(cluster, history.deliveries, random.fork(settings.name), settings);
  });
  await Promise.all(hosts.map((host) => host.open()));

  const working = new AbortController();
  const { signal } = working;
  const work = hosts.flatMap((host, index) => [
    keepProbing(host, signal),
    // The first two start the watches that span the upgrade, which a hold would refuse.
    ...(index < 2 ? [] : [keepTryingGates({ host, random: random.fork(`${host.name}-gates`), history, signal })]),
    ...Array.from({ length: WATCHES_PER_HOST }, (_, slot) => {
      const name = `${host.name}-${slot}`;
      return keepWatching({ host, name, random: random.fork(name), watches: history.watches, signal });
    }),
  ]);

  const began = performance.now();
  await injectAroundUpgrade(cluster, hosts, history, random.fork('faults')).finally(() => working.abort());
  const seconds = Math.round((performance.now() - began) / 1_000);
  await Promise.all(work);

  history.stuck = await findStuck(cluster, hosts, history);
  await waitUntilNoneLeft(async () =>
    (await readProjections(cluster)).filter(({ terminalOutcome }) => !terminalOutcome),
  );
  history.projections = Object.fromEntries((await readProjections(cluster)).map((watch) => [watch.monitorId, watch]));
  history.starts = readStarts(place);
  history.exits = Object.fromEntries(cluster.watchers.map(({ machine, exits }) => [machine, [...exits]]));
  history.survivors = processesOf(...history.starts.map(({ id }) => id));
  history.keys = await outlastRetention(cluster, hosts, history);
  history.survivors.push(...(await outlastRoles(cluster)));

  const summary = summarise(history, seconds);
  const defects = [
    ...checkHistory(history),
    ...cluster.members.flatMap(({ crashes }) => crashes),
    ...cluster.keepers.flatMap(({ log }) => log.match(/.*"Crashed".*/g) ?? []),
  ];
  console.log(summary);
  if (defects.length > 0) {
    const file = join(mkdtempSync(join(tmpdir(), 'wakeful-faults-')), 'history.json');
    const logs = Object.fromEntries([...cluster.members, ...cluster.keepers].map(({ name, log }) => [name, log]));
    writeFileSync(file, JSON.stringify({ ...history, defects, logs }));
    console.log(`The history and the logs are in ${file}`);
  }

  expect(defects).toEqual([]);
  // A service that did nothing would break no promise.
  expect(summary.lines.delivered).toBeGreaterThan(summary.lines.observed / 2);
  expect(Math.min(summary.deliveries.wake, 10 * summary.deliveries.inject)).toBeGreaterThan(10 * seconds);
  expect(summary.gates['a call while held']).toBeGreaterThan(0);
  expect(summary.durable.spared).toBeGreaterThan(summary.commands / 8);

  // On each machine a durable watch was adopted across the upgrade, and its keeper then ran another with its files gone.
  const adopted = durableWatchesIn(history).adopted.map(({ tag }) => tag);
  for (const tags of history.upgrade) {
    const [across, after] = [tags.across, tags.after].map((tag) => history.starts.find((start) => start.tag === tag));
    expect(adopted).toContain(across.tag);
    expect(after.parent).toBe(across.parent);
    for (const { id } of [across, after])
      expect(history.projections[id]).toMatchObject({ state: 'exited', exitCode: 9 });
  }
});

import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { inject } from 'vitest';
import { startEmbeddedRedis } from '../../apps/cli/redis/embedded-redis.ts';
import { NODE } from '../support/place.ts';
import { Api } from '../support/service.ts';
import { mountDisk } from '../support/small-disk.ts';
import { WallClock } from '../support/wall-clock.ts';
import { Build } from './builds.ts';
import { Keeper } from './keeper.ts';
import { Link } from './link.ts';

export const MACHINES = ['one', 'two'];
export const LEASE_MS = 3_000;
export const RECEIPT_MS = 4_000;

const CONFIG = {
  monitors: { maxActive: 100, maxActivePerConversation: 20, coalesceMs: 50, maxBatchLines: 8 },
  machine: { leaseMs: LEASE_MS, startTimeoutMs: 3_000 },
  delivery: { receiptTimeoutMs: RECEIPT_MS },
};

/** A process of one role, which is started again whenever it ends, as a supervisor would. */
class Member {
  link = new Link();
  /** Why it ended when nobody had killed it. */
  crashes = [];
  /** When each of its processes ended. */
  exits = [];
  log = '';

  constructor(role, name, machine) {
    Object.assign(this, { role, name, machine });
  }

  get url() {
    return this.running?.stdout.includes('\n') && !this.running.hasExited
      ? JSON.parse(this.running.stdout).url
      : undefined;
  }

  signal(signal) {
    this.running.child.kill(signal);
  }

  async untilUp() {
    while (!this.url) await sleep(50);
  }

  async restart(signal, downMs = 0) {
    this.staysDown = sleep(downMs);
    await this.running.signal(signal);
    await this.untilUp();
  }

  async keepRunning(cluster, env, stopping) {
    const flags = this.machine ? ['--machine', this.machine] : [];
    const args = ['run', this.role, '--port', '0', '--config', 'config.json', '--json', ...flags];
    this.home = join(cluster.place.folder, this.name);

    while (!stopping.aborted) {
      this.running = cluster.place.launch([NODE, cluster.build.main, ...args], {
        ...env,
        REDIS_URL: this.link.url,
        WAKEFUL_HOME: this.home,
      });
      const { code, stderr } = await this.running.exited;
      this.log += stderr;
      this.exits.push(Date.now());

      // A role that cannot reach Redis as it starts says so and exits.
      const couldNotStart = this.running.stdout === '' && /^wakeful: .*Redis/m.test(stderr);
      if (code && !couldNotStart) this.crashes.push(`${this.name}: ${stderr.trim().split('\n').at(-1)}`);
      await this.staysDown;
    }
  }
}

/** Two of every role on one real Redis, each process with its own home and its own link. */
export class Cluster {
  members = [
    ...['api', 'wake', 'tree-monitor'].flatMap((role) => [1, 2].map((n) => new Member(role, `${role}-${n}`))),
    ...MACHINES.map((name) => new Member('watcher', `watcher-${name}`, name)),
  ];
  watchers = this.members.filter(({ machine }) => machine);
  keepers = this.watchers.map((watcher) => new Keeper(watcher));
  #redisRecord;

  async start(place) {
    this.place = place;
    this.buildsFolder = join(place.folder, 'builds');
    this.build = new Build(this.buildsFolder, '1.0.0');
    this.configure();
    this.clock = new WallClock(place);
    // Redis rewrites its file once that has 64 MB.
    this.disk = await mountDisk(place, 'size=192m');
    const { program } = inject('redis');
    const onClock = { ...program, env: { ...program.env, ...this.clock.preload } };
    const server = await startEmbeddedRedis(onClock, this.disk.outside('redis'), pino({ level: 'error' }));
    this.#redisRecord = this.disk.outside('redis/process.json');
    // On a busy computer, Redis may take many seconds to start again.
    this.redis = new Redis({ path: server.address.socket, protocol: 2, maxRetriesPerRequest: null });
    this.redis.on('error', () => undefined);

    const env = { ...this.clock.preload, WAKEFUL_SECRET: randomBytes(32).toString('hex') };
    const stopping = new AbortController();
    await Promise.all(this.members.map(({ link }) => link.open(server.address.socket)));
    const lives = this.members.map((member) => member.keepRunning(this, env, stopping.signal));

    this.stopRoles = async () => {
      stopping.abort();
      for (const signal of ['SIGCONT', 'SIGTERM']) for (const member of this.members) member.signal(signal);
      await Promise.all(lives);
    };
    this.stop = async () => {
      await this.stopRoles();
      for (const { link } of this.members) link.close();
      this.redis.disconnect();
      await server.stop();
    };

    await Promise.all(this.members.map((member) => member.untilUp()));
    this.tokens = (await new Api().attach(place, this.urls[0], env)).tokens;
    return this;
  }

  /** Restarts one process of each role on a new build, then the other, and deletes the old build. */
  async upgrade() {
    const old = this.build;
    this.build = new Build(this.buildsFolder, '1.1.0');

    for (const half of [0, 1]) {
      const members = this.members.filter((_, index) => index % 2 === half);
      await Promise.all(members.map((member) => member.restart('SIGTERM')));
    }
    old.remove();
  }

  /** For the processes that start from now on. */
  configure(more) {
    this.place.write('config.json', JSON.stringify({ ...CONFIG, ...more }));
  }

  /** Of the API processes that are up. */
  get urls() {
    return this.members.filter(({ role }) => role === 'api').flatMap(({ url }) => url ?? []);
  }

  /** The server starts again by itself. */
  signalRedis(signal) {
    process.kill(JSON.parse(readFileSync(this.#redisRecord, 'utf8')).pid, signal);
  }

  /** One request to some API process. Undefined where it gave no answer. */
  async request(token, method, path, { body, headers, timeoutMs = 6_000 } = {}) {
    const { urls } = this;
    this.turn = (this.turn ?? 0) + 1;
    try {
      const response = await fetch(urls[this.turn % urls.length] + path, {
        method,
        headers: { authorization: `Bearer ${token}`, ...headers },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(timeoutMs),
      });
      return { status: response.status, body: JSON.parse((await response.text()) || 'null') };
    } catch {
      return undefined;
    }
  }

  /** Repeats a request until an API process answers, and the answer is not that Redis is unavailable. */
  async requestUntilAnswered(...request) {
    for (const until = performance.now() + 120_000; performance.now() < until; await sleep(200)) {
      const answer = await this.request(...request);
      if (answer && !/store_(error|unavailable)/.test(answer.body?.error?.code)) return answer;
    }
    throw new Error(`No answer in two minutes to ${request[1]} ${request[2]}`);
  }
}

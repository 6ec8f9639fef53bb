import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect } from 'vitest';
import { ConversationClient, HostClient, OperatorClient } from '../../libs/client/index.ts';
import { Keyring } from '../../libs/shared/platform/crypto/keyring.ts';
import { Place } from './place.ts';
import { startContainerRedis } from './redis.ts';

const ROOMY = { maxActive: 500, maxActivePerConversation: 50, coalesceMs: 20 };

/** They are derived here where the secret is in its usual place, which spares each test two processes. */
async function tokensOf(place, env) {
  const { WAKEFUL_HOME: home, WAKEFUL_SECRET: given } = { ...place.env, ...env };
  const file = join(home ?? '', 'secret');
  const secret = given ?? (existsSync(file) && readFileSync(file, 'utf8').trim());

  const token = async (role) =>
    secret ? new Keyring(secret).token({ role }) : (await place.json(['token', role], env)).token;
  return { host: await token('host'), operator: await token('operator') };
}

/** Clients for a running API. */
export class Api {
  async attach(place, url, env) {
    this.tokens ??= await tokensOf(place, env);
    this.place = place;
    this.url = url;
    this.host = new HostClient({ url, token: this.tokens.host });
    this.operator = new OperatorClient({ url, token: this.tokens.operator });
    return this;
  }

  async open(settings = {}, id = randomUUID()) {
    return new Conversation(this, await this.host.openConversation(id, settings));
  }

  /** One request with no client in between. A body that is not text or bytes is sent as JSON. */
  async http(method, path, { token, body, headers } = {}) {
    const response = await fetch(this.url + path, {
      method,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: body === undefined || typeof body === 'string' || body instanceof Buffer ? body : JSON.stringify(body),
    });

    const text = await response.text();
    const isJson = text !== '' && response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  }
}

/** The environment of a service whose test is about the embedded Redis. */
export const EMBEDDED = { REDIS_URL: '' };

/** `wakeful up`, on a Redis in a container where the run has those, and else on its embedded one. */
export class Service extends Api {
  static forThisTest(config, env) {
    return new Service().start(Place.forThisTest(), config, env);
  }

  /** `config` and `env` may be functions, for what is known only once earlier hooks have run. */
  static forThisFile(config, env) {
    const service = new Service();
    beforeAll(async () => {
      await service.start(
        new Place(),
        ...[config, env].map((given) => (typeof given === 'function' ? given() : given)),
      );
    });
    afterAll(() => service.place.close());
    return service;
  }

  async start(place, config = {}, env = {}) {
    place.write('config.json', JSON.stringify({ ...config, monitors: { ...ROOMY, ...config.monitors } }));
    this.place = place;
    this.container = 'REDIS_URL' in env ? undefined : await startContainerRedis(place);
    this.env = this.container ? { ...env, REDIS_URL: `redis://${this.container.host}:${this.container.port}` } : env;
    return this.restart();
  }

  /** After it has stopped or been killed. */
  async restart() {
    this.process = await this.place.serve(['up', '--port', '0', '--config', 'config.json'], this.env);
    return this.attach(this.place, this.process.url, this.env);
  }

  connectToRedis() {
    const redis = new Redis({
      ...(this.container ?? { path: join(this.place.home, 'redis/redis.sock') }),
      protocol: 2,
    });
    redis.on('error', () => undefined);
    this.place.defer(() => redis.disconnect());
    return redis;
  }
}

/** An agent host's side of one conversation. */
export class Conversation {
  constructor(api, opened) {
    Object.assign(this, opened, { api });
  }

  get client() {
    return new ConversationClient({ url: this.api.url, token: this.token });
  }

  http(method, path, options) {
    return this.api.http(method, path, { token: this.token, ...options });
  }

  /** Gives the watch's id. */
  async start(command, args = {}) {
    return (await this.client.startWatch({ command, description: 'test', ...args })).monitor_id;
  }

  /** The next delivery, with no receipt sent. */
  async take(options) {
    const delivery = await this.client.takeDelivery({ waitMs: 30_000, ...options });
    expect(delivery, 'a delivery').toBeDefined();
    return delivery;
  }

  settle({ key }, outcome = 'follow_up') {
    return this.client.sendReceipt(key, { outcome });
  }

  /** The body of the next delivery, once its receipt is sent. */
  async next(outcome) {
    const delivery = await this.take();
    await this.settle(delivery, outcome);
    return delivery.body;
  }

  /** Takes wakes until this many watches have ended. */
  async untilEnded(endings = 1) {
    const wakes = [];
    while (wakes.filter(({ terminal }) => terminal).length < endings) wakes.push(await this.next());
    return wakes;
  }

  /** Runs a command to its end. */
  async run(command, args) {
    const id = await this.start(command, args);
    const wakes = await this.untilEnded();
    return { id, wakes, events: wakes.flatMap(({ events }) => events), ending: wakes.at(-1) };
  }

  /** The projection, whose accounts must balance whenever it is read. */
  async watch(id) {
    const watch = await this.client.getWatch(id);
    expectBalanced(watch);
    return watch;
  }

  untilWatch(id, expected) {
    return expect.poll(() => this.watch(id)).toMatchObject(expected);
  }

  /** For a test of their order, which taking the first would disturb. */
  untilInboxHolds(count) {
    const [redis, uid] = [this.api.connectToRedis(), this.token.split('_')[2]];
    return expect.poll(() => redis.zcard(`wakeful:conversation:${uid}:inbox`)).toBe(count);
  }

  report(...events) {
    return this.client.sendEvents(events.flat());
  }

  get monitors() {
    return this.client.monitors;
  }

  register(definition) {
    return this.monitors.register({ name: 'guard', description: 'test', interval: 0.05, ...definition });
  }

  untilMonitor(expected, name = 'guard') {
    return expect.poll(() => this.monitors.get(name)).toMatchObject(expected);
  }

  /** Waits until the monitor has begun and finished some more looks. */
  async afterLooks(count = 3, name = 'guard') {
    const looks = async () => (await this.monitors.get(name)).counters.looks;
    const before = await looks();
    await expect.poll(looks).toBeGreaterThan(before + count);
  }

  async expectNothing(waitMs = 400) {
    expect(await this.client.takeDelivery({ waitMs })).toBeUndefined();
  }
}

export function expectBalanced({ counters }) {
  const { linesObserved, linesDelivered, linesSuppressed, linesFiltered, droppedLines, pendingLines } = counters;
  expect(linesDelivered + linesSuppressed + linesFiltered + droppedLines + pendingLines).toBe(linesObserved);
  expect(Math.min(...Object.values(counters))).toBeGreaterThanOrEqual(0);
}

export function expectRefusal({ status, body }, expectedStatus, code, message = /./) {
  expect({ status, body }).toEqual({
    status: expectedStatus,
    body: { error: { code, message: expect.stringMatching(message) } },
  });
}

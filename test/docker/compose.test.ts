import { execFile, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { Place } from '../support/place.ts';
import { freePort } from '../support/ports.ts';
import { Api } from '../support/service.ts';

const MINUTES = 60_000;
const ROLES = ['api', 'watcher-worker', 'wake-worker', 'tree-monitor-worker'];
const [program, ...plugin] =
  spawnSync('docker', ['compose', 'version']).status === 0 ? ['docker', 'compose'] : ['docker-compose'];

const project = `wakeful-test-${randomBytes(4).toString('hex')}`;
const place = new Place();
const api = new Api();
const settings = {
  WAKEFUL_SECRET: randomBytes(32).toString('hex'),
  REDIS_PASSWORD: randomBytes(32).toString('hex'),
  WAKEFUL_PORT: String(await freePort()),
  REDIS_PORT: String(await freePort()),
};

// Of this machine's environment, only what finds Docker and the images. A checkout's own .env is not read either.
const inherited = Object.entries(process.env).filter(([name]) => /^(PATH|HOME|DOCKER_.*|WAKEFUL_.*_IMAGE)$/.test(name));
async function run(command, args, variables = settings) {
  return (
    await promisify(execFile)(command, args, { env: { ...Object.fromEntries(inherited), ...variables } })
  ).stdout.trim();
}
const files = ['--env-file', place.write('empty.env'), '-f', 'docker-compose.yml', '-f', 'docker/outside-watcher.yml'];
const compose = (args, variables) => run(program, [...plugin, '-p', project, ...files, ...args], variables);

async function inspect(...services) {
  const ids = await compose(['ps', '-a', '-q', ...services]);
  return JSON.parse(await run('docker', ['inspect', ...ids.split('\n')]));
}

async function expectHealthy() {
  expect((await inspect()).map(({ State }) => State.Health.Status)).toEqual(Array(7).fill('healthy'));
}

beforeAll(async () => {
  await compose(['up', '--detach', '--build', '--scale', 'wake-worker=3']);
  await vi.waitFor(expectHealthy, { timeout: 2 * MINUTES, interval: 1_000 });
  await api.attach(place, `http://127.0.0.1:${settings.WAKEFUL_PORT}`, settings);
}, 15 * MINUTES);

afterAll(async () => {
  await compose(['down', '--volumes', '--rmi', 'local']).finally(() => place.close());
}, 2 * MINUTES);

test.each(['WAKEFUL_SECRET', 'REDIS_PASSWORD'])('there is no default %s', async (name) => {
  const { [name]: _, ...others } = settings;
  await expect(compose(['config'], others)).rejects.toThrow(/openssl rand -hex 32/);
});

test('ports are published on loopback alone, and three wake workers run', async () => {
  const published = (await inspect()).flatMap(({ NetworkSettings }) => Object.values(NetworkSettings.Ports)).flat();
  expect(published.filter(Boolean).map(({ HostIp }) => HostIp)).toEqual(['127.0.0.1', '127.0.0.1']);
  expect(await inspect('wake-worker')).toHaveLength(3);
});

test("the manual's command is watched through it", async () => {
  const printed = await compose([
    'exec',
    '-T',
    'api',
    'wakeful',
    'watch',
    '--wake-on',
    'exit',
    'id -un; cat /proc/1/comm',
  ]);
  expect(printed).toBe('[wake 1] node\n[wake 1] tini\n[exited] The command exited with code 0.');
});

test("a command runs in the watcher's container, without the secrets, and each line comes once", async () => {
  const [{ Config }] = await inspect('watcher-worker');
  const command = 'echo $HOSTNAME $WAKEFUL_SECRET $REDIS_URL; for i in 1 2 3 4 5; do sleep 0.3; echo $i; done';
  expect((await (await api.open()).run(command)).events).toEqual([Config.Hostname, '1', '2', '3', '4', '5']);
});

test('a tree monitor speaks', async () => {
  const conversation = await api.open();
  await conversation.register({ when: [{ tokens: 1 }], then: { action: 'interrupt', message: 'Enough.' } });
  await conversation.report({ type: 'usage', inputTokens: 1, outputTokens: 1 });
  expect((await conversation.next()).message).toContain('Enough.');
});

test('a watch outlives a restart of Redis, and a killed watcher takes its name back at once', async () => {
  const conversation = await api.open();
  const id = await conversation.start('sleep 999');
  await compose(['kill', 'redis']);
  await compose(['start', 'redis']);
  await conversation.untilWatch(id, { state: 'running' });

  await compose(['kill', 'watcher-worker']);
  await compose(['start', 'watcher-worker']);
  expect(await conversation.next()).toMatchObject({ monitorId: id, state: 'interrupted' });
  expect(await inspect('watcher-worker')).toMatchObject([{ RestartCount: 0, State: { Running: true } }]);
});

test('a watcher outside Docker joins it', async () => {
  const REDIS_URL = `redis://:${settings.REDIS_PASSWORD}@127.0.0.1:${settings.REDIS_PORT}`;
  const watcher = await place.serve(['run', 'watcher', '--machine', 'laptop'], { ...settings, REDIS_URL });

  expect((await (await api.open({ machine: 'laptop' })).run('pwd')).events).toEqual([place.work]);
  await watcher.signal('SIGTERM');
});

test('every role stops in order', async () => {
  await compose(['stop']);
  expect((await inspect(...ROLES)).map(({ State }) => State.ExitCode)).toEqual(Array(6).fill(0));
});

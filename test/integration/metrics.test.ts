import { expect, test } from 'vitest';
import { startFeed } from '../support/feed.ts';
import { Fleet } from '../support/fleet.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { expectRefusal, Service } from '../support/service.ts';

/** Each series with its value. */
async function scrape({ tokens }, url) {
  const response = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${tokens.operator}` } });
  expect(response.headers.get('content-type')).toMatch(/^text\/plain; version=0\.0\.4/);

  const lines = (await response.text()).split('\n').filter((line) => /^\w/.test(line));
  return Object.fromEntries(
    lines.map((line) => line.replace(/^wakeful_|"/g, '').split(' ')).map(([name, value]) => [name, Number(value)]),
  );
}

test('lines, wakes and their delay are counted, and no series is added by use', async () => {
  const service = await Service.forThisTest({ monitors: { maxBatchLines: 2 } });
  const metrics = () => scrape(service, service.url);
  const before = await metrics();
  const conversation = await service.open();
  const feed = await startFeed(conversation, { ignore: ['noise'], dedupe: 'batch' });

  feed.write('one\nnoise\n');
  await conversation.untilInboxHolds(1);
  expect(await metrics()).toMatchObject({ 'live_watches{machine=local}': 1, 'queue_depth{queue=wakes}': 1 });
  await conversation.next('busy');
  await conversation.next('steered');
  await feed.say('one\n');
  await conversation.untilWatch(feed.id, { counters: { linesSuppressed: 1 } });
  feed.write('two\nthree\nfour\n');
  await conversation.next('unknown');
  await feed.say('five\n');
  await conversation.client.stopWatch(feed.id, { quiet: true });

  const after = await metrics();
  expect(after).toMatchObject({
    'lines_total{fate=delivered}': 1,
    'lines_total{fate=filtered}': 1,
    'lines_total{fate=suppressed}': 1,
    'lines_total{fate=dropped}': 3,
    'lines_total{fate=returned}': 1,
    'wakes_total{outcome=busy}': 1,
    'wakes_total{outcome=steered}': 1,
    'wakes_total{outcome=unknown}': 1,
    line_to_delivery_seconds_count: 1,
    // It waited out a backoff of 250 ms.
    'line_to_delivery_seconds_bucket{le=0.25}': 0,
    'line_to_delivery_seconds_bucket{le=60}': 1,
    'live_watches{machine=local}': 0,
    'queue_depth{queue=wakes}': 0,
  });
  expect(Object.keys(after)).toEqual(Object.keys(before));
});

const models = ModelServer.forThisFile();

test("every role serves them, to operators alone, and a fleet's counters add up", async () => {
  const model = models.model(() => ({ text: 'All is well.', usage: { input: 70, output: 7 } }));
  const fleet = await Fleet.forThisTest(models.config, []);
  const workers = await Promise.all(['watcher', 'wake', 'tree-monitor'].map((role) => fleet.role(role, '--port', '0')));
  const all = () => Promise.all([fleet.api, ...workers].map(({ url }) => scrape(fleet, url)));
  const total = async (series) => (await all()).reduce((sum, one) => sum + one[series], 0);

  const conversation = await fleet.open();
  await conversation.run('seq 3; echo noise', { ignore: ['noise'] });
  await conversation.register({ body: 'Look.', model: model.name });
  await conversation.report({ type: 'message', role: 'user', text: 'Hello.' });

  await expect.poll(() => total('model_tokens_total{direction=input}')).toBe(70);
  expect(await total('model_tokens_total{direction=output}')).toBe(7);
  expect(await total('looks_total{outcome=looked}')).toBeGreaterThan(0);
  expect([await total('lines_total{fate=delivered}'), await total('lines_total{fate=filtered}')]).toEqual([3, 1]);

  expectRefusal(await fleet.http('GET', '/metrics'), 401, 'unauthorized');
  expectRefusal(await conversation.http('GET', '/metrics'), 403, 'forbidden');
  expect((await fetch(`${workers[0].url}/metrics`)).status).toBe(401);

  fleet.redis.cut();
  for (const one of await all()) {
    expect(one).toMatchObject({ redis_up: 0 });
    expect(one).not.toHaveProperty(['queue_depth{queue=wakes}']);
  }
});

test('the log names the watch and its conversation', async () => {
  const service = await Service.forThisTest({ delivery: { receiptTimeoutMs: 200 } });
  const conversation = await service.open({}, 'chat-7');
  const monitorId = await conversation.start('true');
  await conversation.take();

  const logged = () =>
    service.process.stderr
      .split('\n')
      .filter((line) => line.includes(monitorId))
      .map(JSON.parse);
  await expect.poll(logged).toMatchObject(
    [/started/, /ended/, /no receipt/].map((msg) => ({
      msg: expect.stringMatching(msg),
      monitorId,
      conversationId: 'chat-7',
    })),
  );
});

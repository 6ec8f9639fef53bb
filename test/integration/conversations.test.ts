import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { dumpRedis } from '../support/at-rest.ts';
import { startFeed } from '../support/feed.ts';
import { processesOf, untilGone } from '../support/processes.ts';
import { expectBalanced, expectRefusal, Service } from '../support/service.ts';

const service = Service.forThisFile();
const put = (id, body) => service.http('PUT', `/v1/conversations/${id}`, { token: service.tokens.host, body });

describe('opening', () => {
  test('needs no field, and no body', async () => {
    const { status, body } = await put('plain');
    expect({ status, body }).toEqual({ status: 200, body: { id: 'plain', state: 'open', token: expect.any(String) } });

    expect(await service.host.getConversation('plain')).toMatchObject({
      channel: 'api',
      wakeable: true,
      leaseMs: 86_400_000,
      machine: 'local',
      trustWorkspace: true,
      delivery: { type: 'inbox' },
      capabilities: [],
    });
  });

  test('again changes only the fields that are named, and keeps the token', async () => {
    const settings = { channel: 'slack', context: { task: 'ship' }, capabilities: ['gpu'], tools: { disallowed: [] } };
    const first = await service.host.openConversation('again', settings);
    const second = await service.host.openConversation('again', { leaseMs: 60_000 });

    expect(second.token).toBe(first.token);
    expect(await service.host.getConversation('again')).toMatchObject({ ...settings, leaseMs: 60_000 });
    expect((await service.operator.getConversation('again')).context).toBeUndefined();
  });

  test.each(['slack:C1/17.2', '100% ?#&', 'a%2Fb', 'two\nlines', '"\\\0', '__proto__', '😀'.repeat(200)])(
    'takes %j as an id',
    async (id) => {
      const conversation = await service.open({}, id);
      await conversation.start('true');

      expect((await conversation.take()).conversationId).toBe(id);
      expect((await service.operator.listWatches({ conversation: id })).items).toHaveLength(1);
    },
  );

  test.each([
    ['x'.repeat(201), {}, /"id" must be at most 200 characters/],
    ['bad', { leasems: 5 }, /Unknown field "leasems"/],
    ['bad', { workspace: 'relative' }, /"workspace" must be an absolute path/],
    ['bad', { delivery: { type: 'email' } }, /"delivery.type" must be/],
    ['bad', { delivery: { type: 'webhook', url: 'nonsense' } }, /"delivery.url" must be an http or https URL/],
    ['bad', [], /The body must be an object, and is a list/],
    ['bad', '{"channel": "slack",}', /not valid JSON/],
    ['bad', Buffer.from('{"channel": "\xff"}', 'latin1'), /in UTF-8/],
  ])('refuses bad input %#', async (id, body, message) => {
    expectRefusal(await put(id, body), 400, 'invalid_request', message);
    await expect(service.host.getConversation('bad')).rejects.toMatchObject({ code: 'conversation_not_found' });
  });

  test('cannot move it to another machine while it has live watches', async () => {
    const conversation = await service.open();
    const id = await conversation.start('sleep 999');
    expectRefusal(await put(conversation.id, { machine: 'other', channel: 'web' }), 409, 'machine_fixed');
    expect((await service.host.getConversation(conversation.id)).channel).toBe('api');

    await conversation.client.stopWatch(id);
    expect((await put(conversation.id, { machine: 'other' })).status).toBe(200);
  });
});

describe('ending', () => {
  test('cancels its watches, drops and counts what was undelivered, and ends its token and its polls', async () => {
    const conversation = await service.open();
    const feed = await startFeed(conversation);
    feed.write('out\n');
    await conversation.take();
    await feed.say('held\n');
    const processes = processesOf(feed.id);
    const poll = conversation.http('GET', '/v1/inbox?waitMs=60000');

    expect(await service.host.endConversation(conversation.id)).toMatchObject({ state: 'ended', endReason: 'deleted' });
    expectRefusal(await poll, 401, 'conversation_ended');
    await untilGone(processes);

    const expected = { state: 'cancelled', terminalOutcome: 'dropped', counters: { droppedLines: 2, pendingLines: 0 } };
    await expect.poll(() => service.operator.getWatch(feed.id)).toMatchObject(expected);
    expectBalanced(await service.operator.getWatch(feed.id));
    expect((await service.host.endConversation(conversation.id)).state).toBe('ended');
  });

  test('then opening the same id carries over no token, delivery or idempotency key', async () => {
    const start = ({ client }) =>
      client.startWatch({ command: 'true', description: 'test' }, { idempotencyKey: 'one' });
    const before = await service.open();
    const { monitor_id } = await start(before);
    await before.untilWatch(monitor_id, { state: 'exited' });
    await service.host.endConversation(before.id);

    const after = await service.open({}, before.id);
    expectRefusal(await before.http('GET', '/v1/watches'), 401, 'conversation_ended');
    await after.expectNothing();
    expect((await after.client.listWatches()).items).toEqual([]);
    expect((await start(after)).monitor_id).not.toBe(monitor_id);
  });

  test('comes by itself when the lease runs out, which an open poll prevents', async () => {
    const conversation = await service.open();
    const processes = processesOf(await conversation.start('sleep 999'));
    await service.host.openConversation(conversation.id, { leaseMs: 2_500 });
    await conversation.expectNothing(4_000);

    await untilGone(processes);
    expect(await service.host.getConversation(conversation.id)).toMatchObject({ endReason: 'lease_expired' });
  });

  test('leaves nothing in Redis once retention has passed', async () => {
    const forgetful = await Service.forThisTest({ retention: { endedMs: 1_000, historyMs: 1_000 } });
    const conversation = await forgetful.open({}, 'short-lived');
    await conversation.client.startWatch({ command: 'echo one', description: 'test' }, { idempotencyKey: 'one' });
    await conversation.untilEnded();
    await conversation.start('echo never taken; sleep 999');
    await sleep(100);
    await forgetful.host.endConversation(conversation.id);

    const redis = forgetful.connectToRedis();
    await expect.poll(async () => JSON.stringify(await dumpRedis(redis))).not.toMatch(/mon_|conversation|short-lived/);
  });
});

test('lists come in pages, newest first', async () => {
  const conversation = await service.open();
  const ids = [];
  for (let count = 0; count < 5; count++) ids.unshift((await conversation.run('true')).id);

  const first = await conversation.client.listWatches({ limit: 3 });
  const second = await conversation.client.listWatches({ limit: 3, cursor: first.nextCursor });
  expect([...first.items, ...second.items].map(({ monitorId }) => monitorId)).toEqual(ids);
  expect(second.nextCursor).toBeNull();

  expect((await service.host.listConversations({ limit: 1 })).items).toMatchObject([{ id: conversation.id }]);
  expectRefusal(await conversation.http('GET', '/v1/watches?limit=many'), 400, 'invalid_request', /"limit"/);
  expectRefusal(await conversation.http('GET', '/v1/watches?limt=1'), 400, 'invalid_request', /Unknown field "limt"/);
});

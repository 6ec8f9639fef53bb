import { describe, expect, test } from 'vitest';
import { startFeed } from '../support/feed.ts';
import { answer, Receiver } from '../support/receiver.ts';
import { expectRefusal, Service } from '../support/service.ts';

// Receiver checks every post with the standardwebhooks library, and that no key comes twice.
const service = Service.forThisFile({ delivery: { receiptTimeoutMs: 3_000 } });

async function firstPost(answers, api = service) {
  const { receiver, conversation } = await Receiver.open(api, answers);
  const feed = await startFeed(conversation);
  feed.write('first ✓\n');
  await receiver.untilPosts(1);
  return { receiver, conversation, feed };
}

describe('answers', () => {
  test.each([
    ['an empty 200', answer(200), { followUpWakes: 1 }],
    ['204', answer(204), { followUpWakes: 1 }],
    ['a receipt', answer(200, { outcome: 'steered', silent: true }), { steeredWakes: 1, silentWakes: 1 }],
  ])('%s is delivered', async (_name, reply, counters) => {
    const { conversation, feed } = await firstPost([reply]);
    await conversation.untilWatch(feed.id, { counters: { linesDelivered: 1, ...counters } });
  });

  test.each([
    ['hangs', () => undefined],
    ['hangs in mid-answer', (response) => response.writeHead(200).write('{')],
    ['resets', (response) => response.socket.resetAndDestroy()],
    ['answers 500', answer(500)],
    ['answers 503', answer(503)],
    ['answers with something else', answer(200, 'OK')],
    ['redirects', (response) => response.writeHead(307, { location: '/elsewhere' }).end()],
    ['answers 202 and nothing more', answer(202)],
  ])('a receiver that %s never sees that batch again', async (_name, reply) => {
    const { receiver, conversation, feed } = await firstPost([reply]);
    await conversation.untilWatch(feed.id, { counters: { droppedLines: 1, unknownDispositionWakes: 1 } });

    feed.write('second');
    feed.close();
    await receiver.untilEnding();
    expect(receiver.wakes).toMatchObject([{ events: ['first ✓'] }, { events: ['second'], droppedSinceLastWake: 1 }]);
  });

  test('429 and a busy receipt bring the batch again, with growing pauses', async () => {
    const times = [];
    const timed = (reply) => (response) => {
      times.push(performance.now());
      reply(response);
    };
    const { receiver, conversation, feed } = await firstPost(
      [answer(429), answer(200, { outcome: 'busy' }), answer(204)].map(timed),
    );

    await conversation.untilWatch(feed.id, { counters: { linesDelivered: 1, droppedLines: 0 } });
    expect(receiver.wakes).toMatchObject([1, 2, 3].map((seq) => ({ seq, events: ['first ✓'] })));
    expect(times[1] - times[0]).toBeGreaterThan(245);
    expect(times[2] - times[1]).toBeGreaterThan(495);
  });

  test('a receiver that is not listening gets the batch once it is', async () => {
    const { receiver, conversation } = await Receiver.open(service);
    await receiver.close();
    const id = await conversation.start('echo kept', { wake_on: 'exit' });

    const redis = service.connectToRedis();
    await expect.poll(async () => JSON.parse(await redis.get(`wakeful:watch:${id}`)).seq).toBeGreaterThan(1);
    await receiver.listen();

    await receiver.untilEnding();
    expect(receiver.wakes).toMatchObject([{ events: ['kept'], droppedLines: 0 }]);
  });

  test.each([
    ['410', answer(410)],
    ['a gone receipt', answer(200, { outcome: 'gone' })],
  ])('%s ends the conversation', async (_name, reply) => {
    const { receiver, conversation, feed } = await firstPost([reply]);

    await expect.poll(() => service.operator.getWatch(feed.id)).toMatchObject({ terminalOutcome: 'dropped' });
    expect((await service.host.getConversation(conversation.id)).state).toBe('ended');
    expect(receiver.deliveries).toHaveLength(1);
  });

  test('after 202 the receipt comes through the API, and lines gather until then', async () => {
    const { receiver, conversation, feed } = await firstPost([answer(202)]);
    await feed.say('second\n');
    expect(receiver.deliveries).toHaveLength(1);

    expect(await conversation.settle(receiver.deliveries[0], 'steered')).toEqual({ recorded: true });
    await conversation.untilWatch(feed.id, { counters: { linesDelivered: 2, steeredWakes: 1 } });
  });
});

describe('routing', () => {
  test('forty hanging receivers, past the lease of their sender, delay no other and lose nothing', async () => {
    const patient = await Service.forThisTest({ machine: { leaseMs: 2_000 } });
    const held = [];
    const hang = (response) => held.push(response);
    const stuck = await Promise.all(Array.from({ length: 40 }, () => firstPost([hang], patient)));

    const { receiver, conversation } = await Receiver.open(patient);
    await conversation.start('sleep 3; echo through', { wake_on: 'exit' });
    await receiver.untilEnding();

    for (const response of held) answer(204)(response);
    for (const { conversation, feed } of stuck)
      await conversation.untilWatch(feed.id, { counters: { linesDelivered: 1 } });
  });

  test('what waits in the inbox goes to the webhook once the conversation has one', async () => {
    const { receiver, conversation } = await Receiver.open(service);
    await service.host.openConversation(conversation.id, { delivery: { type: 'inbox' } });
    const id = await conversation.start('echo moved', { wake_on: 'exit' });
    await conversation.untilWatch(id, { state: 'exited' });

    await service.host.openConversation(conversation.id, { delivery: { type: 'webhook', url: receiver.url } });
    await receiver.untilEnding();
    expect(receiver.wakes).toMatchObject([{ events: ['moved'] }]);
  });

  test('an origin that is not allowed is refused when the conversation is opened', async () => {
    const body = { delivery: { type: 'webhook', url: 'https://hooks.invalid/wake' } };
    const refused = await service.http('PUT', '/v1/conversations/far', { token: service.tokens.host, body });

    expectRefusal(refused, 400, 'invalid_request', /"delivery.url".*allowedWebhookOrigins/);
    await expect(service.host.getConversation('far')).rejects.toMatchObject({ status: 404 });
  });
});

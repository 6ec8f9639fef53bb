import { describe, expect, test } from 'vitest';
import { startFeed } from '../support/feed.ts';
import { processesOf, untilGone } from '../support/processes.ts';
import { expectRefusal, Service } from '../support/service.ts';

const service = Service.forThisFile();

async function withWake(api = service) {
  const conversation = await api.open();
  const feed = await startFeed(conversation);
  feed.write('line\n');
  return { conversation, feed, delivery: await conversation.take() };
}

describe('receipts', () => {
  test.each([
    [{ outcome: 'steered' }, { linesDelivered: 1, steeredWakes: 1, followUpWakes: 0, batchesDelivered: 1 }],
    [{ outcome: 'follow_up' }, { linesDelivered: 1, steeredWakes: 0, followUpWakes: 1, silentWakes: 0 }],
    [
      { outcome: 'follow_up', silent: true },
      { linesDelivered: 1, silentWakes: 1 },
    ],
    [{ outcome: 'unknown' }, { linesDelivered: 0, droppedLines: 1, unknownDispositionWakes: 1 }],
  ])('%j settles a wake for good', async (receipt, counters) => {
    const { conversation, feed, delivery } = await withWake();
    expect(await conversation.client.sendReceipt(delivery.key, receipt)).toEqual({ recorded: true });

    for (const outcome of [receipt.outcome, 'busy', 'gone']) {
      expect(await conversation.settle(delivery, outcome)).toEqual({ recorded: false });
    }
    await conversation.expectNothing();
    expect(await conversation.watch(feed.id)).toMatchObject({ state: 'running', counters });
  });

  test('busy brings the same batch back under a new seq and key, ahead of newer lines', async () => {
    const { conversation, feed, delivery } = await withWake();
    await feed.say('newer\n');
    await conversation.settle(delivery, 'busy');

    const again = await conversation.take();
    expect(again.body).toMatchObject({ seq: 2, events: ['line'] });
    expect(again.key).not.toBe(delivery.key);
    expect(await conversation.settle(delivery)).toEqual({ recorded: false });

    await conversation.settle(again);
    expect(await conversation.next()).toMatchObject({ seq: 3, events: ['newer'], droppedLines: 0 });
  });

  test('gone ends the conversation and its watches', async () => {
    const { conversation, feed, delivery } = await withWake();
    const processes = processesOf(feed.id);
    await conversation.settle(delivery, 'gone');

    await untilGone(processes);
    expect(await service.host.getConversation(conversation.id)).toMatchObject({ state: 'ended', endReason: 'gone' });
    expect(await service.operator.getWatch(feed.id)).toMatchObject({
      state: 'cancelled',
      counters: { droppedLines: 1 },
    });
  });

  test("another conversation's key, a made-up one and a wrong outcome are refused", async () => {
    const { conversation, delivery } = await withWake();
    const body = { outcome: 'steered' };
    const path = `/v1/inbox/${delivery.key}`;

    expectRefusal(await (await service.open()).http('POST', path, { body }), 404, 'delivery_not_found');
    expectRefusal(await conversation.http('POST', '/v1/inbox/made-up', { body }), 404, 'delivery_not_found');
    expectRefusal(
      await conversation.http('POST', path, { body: { outcome: 'ok' } }),
      400,
      'invalid_request',
      /"outcome"/,
    );
    expect(await conversation.settle(delivery)).toEqual({ recorded: true });
  });

  test('the clock starts when a wake is taken, and without a receipt it is dropped and never sent again', async () => {
    const hasty = await Service.forThisTest({ delivery: { receiptTimeoutMs: 1_500 } });
    const patient = await hasty.open();
    await patient.start('echo waited', { wake_on: 'exit' });

    const { conversation, feed, delivery } = await withWake(hasty);
    await conversation.untilWatch(feed.id, { counters: { droppedLines: 1, unknownDispositionWakes: 1 } });
    expect(await conversation.settle(delivery)).toEqual({ recorded: false });

    feed.close();
    expect((await conversation.take()).body).toMatchObject({ events: [], terminal: true, droppedSinceLastWake: 1 });
    await conversation.untilWatch(feed.id, { terminalOutcome: 'unknown' });
    expect((await patient.next()).events).toEqual(['waited']);
  });
});

describe('polling', () => {
  test('of many pollers exactly one gets a delivery', async () => {
    const conversation = await service.open();
    const id = await conversation.start('echo once', { wake_on: 'exit' });
    await conversation.untilWatch(id, { state: 'exited' });

    const polls = Array.from({ length: 10 }, () => conversation.client.takeDelivery({ waitMs: 3_000 }));
    expect((await Promise.all(polls)).filter(Boolean)).toHaveLength(1);
  });

  test('kinds and agentId leave other deliveries in the inbox, as does HEAD', async () => {
    const conversation = await service.open();
    const id = await conversation.start('true', { origin: { agentId: 'helper' } });
    await conversation.untilWatch(id, { state: 'exited' });

    expect(await conversation.client.takeDelivery({ waitMs: 200, kinds: ['inject', 'terminate'] })).toBeUndefined();
    expect(await conversation.client.takeDelivery({ waitMs: 200, agentId: 'root' })).toBeUndefined();
    await conversation.http('HEAD', '/v1/inbox');
    expect((await conversation.take({ kinds: ['wake'], agentId: 'helper' })).body.monitorId).toBe(id);
  });

  test('a poller that has hung up takes nothing', async () => {
    const conversation = await service.open();
    const poll = conversation.client.takeDelivery({ waitMs: 30_000, signal: AbortSignal.timeout(200) });
    await expect(poll).rejects.toMatchObject({ name: 'TimeoutError' });

    expect((await conversation.run('echo kept')).events).toEqual(['kept']);
  });

  test('a wake that waits for its receipt holds up no other watch, in its conversation or another', async () => {
    const stuck = await Promise.all(Array.from({ length: 40 }, () => withWake()));

    expect((await stuck[0].conversation.run('echo sibling')).events).toEqual(['sibling']);
    expect((await (await service.open()).run('echo stranger')).events).toEqual(['stranger']);
  });
});

import { pino } from 'pino';
import { describe, expect, test, vi } from 'vitest';
import { Metrics } from '../../libs/shared/platform/metrics/metrics.ts';
import { Store } from '../../libs/shared/platform/store/store.ts';
import { dumpRedis } from '../support/at-rest.ts';
import { step } from '../support/events.ts';
import { startFeed } from '../support/feed.ts';
import { openQueue, queuesOnBoard } from '../support/queues.ts';
import { Service } from '../support/service.ts';

const UNKNOWN = { failedReason: expect.stringContaining('unknown') };

const service = Service.forThisFile();

async function watched(api = service) {
  const conversation = await api.open();
  const feed = await startFeed(conversation);
  return { conversation, feed, queue: openQueue(api, feed.id) };
}

/** A service whose only monitor has sent one directive, which has been taken and has had no receipt. */
async function withDirectiveOut(message = 'Seen.') {
  const api = await Service.forThisTest();
  const conversation = await api.open();
  await conversation.register({ when: [{ tool: 'Bash' }], then: { action: 'inject', message } });
  await conversation.report(step('Bash'));
  const directive = await conversation.take();

  const names = async () => (await queuesOnBoard(api)).map(({ name }) => name);
  await expect.poll(names).toContainEqual(expect.stringMatching(/^tm_/));
  const name = (await names()).find((shown) => shown.startsWith('tm_'));
  return { api, conversation, directive, queue: openQueue(api, name) };
}

function untilJobs(queue, counts) {
  const read = async () => ({
    waiting: await queue.getWaitingCount(),
    ...(await queue.getJobCounts('active', 'completed', 'failed')),
  });
  return expect.poll(read).toEqual({ waiting: 0, active: 0, completed: 0, failed: 0, ...counts });
}

async function expectFailedOnBoard(api, id, failed) {
  expect(await queuesOnBoard(api)).toContainEqual(
    expect.objectContaining({ name: id, counts: expect.objectContaining({ failed }) }),
  );
  const shown = await queuesOnBoard(api, `?activeQueue=${id}&status=failed`);
  expect(shown.find(({ name }) => name === id).jobs).toMatchObject(Array(failed).fill(UNKNOWN));
}

/** Text that was sealed cannot be searched for, but would show by its length. */
async function expectNotInQueue(api, queue, text) {
  const stored = Object.entries(await dumpRedis(api.connectToRedis()))
    .filter(([key]) => key.startsWith(`wakeful:queue:${queue.name}:`))
    .flatMap(([, value]) => (value && typeof value === 'object' ? Object.values(value) : [value]))
    .flat(Number.POSITIVE_INFINITY)
    .map(String);

  expect(stored).toContain('completed');
  expect(stored.filter((value) => value.includes(text.slice(0, 12)) || value.length >= text.length)).toEqual([]);
}

describe("a watch's queue", () => {
  test('has an active job for the wake that is out, and a completed one for each that was delivered', async () => {
    const { conversation, feed, queue } = await watched();
    for (const completed of [0, 1, 2]) {
      feed.write('line\n');
      const wake = await conversation.take();
      await untilJobs(queue, { active: 1, completed });

      await conversation.settle(wake, completed === 1 ? 'steered' : 'follow_up');
      await untilJobs(queue, { completed: completed + 1 });
    }
    expect(await queue.getGlobalConcurrency()).toBe(1);
  });

  test('has a failed job for a receipt that says unknown, which the board shows after the watch has ended', async () => {
    const { conversation, feed, queue } = await watched();
    feed.write('lost\n');
    await conversation.next('unknown');
    await untilJobs(queue, { failed: 1 });

    feed.close();
    await conversation.untilEnded();
    await conversation.untilWatch(feed.id, { terminalOutcome: 'follow_up' });
    await conversation.run('true');
    expect(await queue.getFailed()).toMatchObject([UNKNOWN]);
    await expectFailedOnBoard(service, feed.id, 1);
  });

  test('has a failed job for each wake whose receipt never came, the last one too', async () => {
    const impatient = await Service.forThisTest({ delivery: { receiptTimeoutMs: 200 } });
    const { conversation, feed, queue } = await watched(impatient);
    feed.write('lost\n');
    await conversation.take();
    await untilJobs(queue, { failed: 1 });

    feed.close();
    await conversation.take();
    await conversation.untilWatch(feed.id, { terminalOutcome: 'unknown' });
    await expect.poll(() => queue.getFailed()).toMatchObject([UNKNOWN, UNKNOWN]);
    await expectFailedOnBoard(impatient, feed.id, 2);
  });

  test('holds its wakes while it is paused, and lets them go when it is resumed', async () => {
    const { conversation, feed, queue } = await watched();
    await queue.pause();
    feed.write('held\n');
    await untilJobs(queue, { waiting: 1 });
    await conversation.expectNothing(1_000);

    await queue.resume();
    expect((await conversation.next()).events).toEqual(['held']);
    await untilJobs(queue, { completed: 1 });
  });

  test('is given a waiting job again if that is removed, and its wake comes once', async () => {
    const { conversation, feed, queue } = await watched();
    await queue.pause();
    feed.write('once\n');
    const job = await vi.waitUntil(async () => (await queue.getWaiting())[0], { timeout: 20_000 });
    await job.remove();
    await queue.resume();

    expect((await conversation.next()).events).toEqual(['once']);
    await untilJobs(queue, { completed: 1 });
    feed.close();
    expect(await conversation.untilEnded()).toMatchObject([{ events: [] }]);
    expect((await conversation.watch(feed.id)).counters).toMatchObject({ linesObserved: 1, linesDelivered: 1 });
  });

  test('wakes nobody for a job that comes after its watch has settled', async () => {
    const { conversation, feed, queue } = await watched();
    const redis = service.connectToRedis();
    feed.close();
    await conversation.untilEnded();
    await expect.poll(() => redis.zscore('wakeful:timers', feed.id)).toBeNull();

    await queue.add('ending', {}, { jobId: 'batch-1' });
    await untilJobs(queue, { waiting: 1 });
    await redis.zadd('wakeful:doorbell', 0, feed.id);

    await untilJobs(queue, { completed: 1 });
    const next = await conversation.start('true');
    expect((await conversation.next()).monitorId).toBe(next);
  });

  test('holds no output in a job, a return value, a reason or an event', async () => {
    const { conversation, feed, queue } = await watched();
    const line = 'some output '.repeat(150).trim();
    for (const outcome of ['follow_up', 'unknown']) {
      feed.write(`${line}\n`);
      expect((await conversation.next(outcome)).events).toEqual([line]);
    }
    feed.write(`${line}\n`);
    await conversation.take();

    await expectNotInQueue(service, queue, line);
    await untilJobs(queue, { active: 1, completed: 1, failed: 1 });
  });
});

describe("a tree monitor's queue", () => {
  test("is on the board, and completes a directive's job while its receipt is still due", async () => {
    const { conversation, directive, queue } = await withDirectiveOut();
    await untilJobs(queue, { completed: 1 });
    expect(await queue.getGlobalConcurrency()).toBe(1);

    await conversation.report(step('Bash'));
    await conversation.take();
    await untilJobs(queue, { completed: 2 });
    expect(await conversation.settle(directive)).toEqual({ recorded: true });
  });

  test('holds its directives while it is paused, and lets them go when it is resumed', async () => {
    const { conversation, queue } = await withDirectiveOut();
    await queue.pause();
    await conversation.report(step('Bash'));
    await untilJobs(queue, { waiting: 1, completed: 1 });
    await conversation.expectNothing(1_000);

    await queue.resume();
    expect((await conversation.next()).message).toContain('Seen.');
    await untilJobs(queue, { completed: 2 });
    await conversation.expectNothing();
  });

  test('holds no message in a job, a return value or an event', async () => {
    const message = 'some message '.repeat(150).trim();
    const { api, directive, queue } = await withDirectiveOut(message);
    expect(directive.body.message).toContain(message);

    await untilJobs(queue, { completed: 1 });
    await expectNotInQueue(api, queue, message);
  });
});

test('two processes may remove one queue at once', async () => {
  const redis = (await Service.forThisTest()).connectToRedis();
  await redis.ping();
  const { queues } = new Store(redis, { log: pino({ enabled: false }), metrics: new Metrics() }, () => undefined);

  await queues.create('twice', { concurrency: 1 });
  await Promise.all([queues.remove('twice'), queues.remove('twice')]);
  expect(await redis.keys('*:twice:*')).toEqual([]);
});

import { Queue } from 'bullmq';
import { describe, expect, test } from 'vitest';
import { dumpRedis } from '../support/at-rest.ts';
import { say, started, step } from '../support/events.ts';
import { Fleet } from '../support/fleet.ts';
import { calling, ModelServer, never } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';

const models = ModelServer.forThisFile();
const configWith = (monitor, more) => ({ ...models.config, monitor: { respawn_backoff: 0.2, ...monitor }, ...more });
const service = Service.forThisFile(() => configWith());

const INJECT = calling(['inject_message', { message: 'Hello.' }]);

async function observed(script, definition = {}, api = service) {
  const model = models.model(script);
  const conversation = await api.open();
  await conversation.report(started('root'));
  await conversation.register({ model: model.name, body: 'Watch.', ...definition });
  return { model, conversation };
}

/** A model that answers only when the test says so. */
function held() {
  const { promise, resolve } = Promise.withResolvers();
  return { script: () => promise, answer: resolve };
}

function ticksOf(api) {
  const queue = new Queue('ticks', {
    connection: api.connectToRedis(),
    prefix: 'wakeful:queue',
    skipMetasUpdate: true,
  });
  api.place.defer(() => queue.close());
  return queue;
}

describe('the qualifier', () => {
  test('is settled when opening answers, all in parallel, and a no costs one call and nothing more', async () => {
    const own = await Service.forThisTest(configWith());
    const together = held();
    const model = models.model(async ({ prompt, isQualifier }) => {
      if (model.open === 2) together.answer();
      await together.script();
      return isQualifier && prompt.includes('payments?') ? 'No.' : 'YES';
    });
    for (const name of ['payments', 'docs']) {
      const definition = { name, description: 'test', qualifier: `About ${name}?`, interval: 0.05, body: name };
      await own.operator.monitors().register(definition);
    }

    const conversation = await own.open({ context: { task: 'Tidy the docs', model: model.name } });
    const { items } = await conversation.monitors.list();
    expect(items).toMatchObject([{ state: 'running' }, { name: 'payments', state: 'skipped' }]);
    expect(model.requests).toMatchObject(
      [1, 2].map(() => ({ isQualifier: true, prompt: expect.stringContaining('Tidy the docs') })),
    );

    await conversation.report(say('hello'));
    await conversation.afterLooks(5, 'docs');
    const ticks = ticksOf(own);
    await expect.poll(() => ticks.getJobSchedulers()).toMatchObject([{ every: 50 }]);

    await own.host.endConversation(conversation.id);
    await expect.poll(() => ticks.getJobSchedulersCount()).toBe(0);
    expect((await own.operator.monitors(conversation.id).get('payments')).counters).toMatchObject({
      looks: 0,
      modelCalls: 1,
    });
  });

  test.each([
    ['times out', never, 'look_timeout'],
    ['fails', () => ({ status: 500 }), 'model_error'],
  ])('that %s lets the monitor run', async (_name, qualifier, code) => {
    const own = await Service.forThisTest(configWith({ qualifier_timeout: 1.5 }));
    const { conversation } = await observed(
      ({ isQualifier }) => (isQualifier ? qualifier() : INJECT),
      { qualifier: 'Well?' },
      own,
    );

    expect((await conversation.take()).kind).toBe('inject');
    expect(await conversation.monitors.get('guard')).toMatchObject({ state: 'running', lastError: { code } });
  });
});

describe('failures', () => {
  test('back off, doubling, ask the qualifier again about the current tree, and recover', async () => {
    let failures = 3;
    const script = ({ isQualifier }) => (isQualifier ? 'YES' : failures-- > 0 ? { status: 529 } : INJECT);
    const { model, conversation } = await observed(script, { qualifier: 'Well?' });

    await conversation.untilMonitor({
      state: 'backoff',
      retryAt: expect.any(String),
      lastError: { message: expect.stringContaining('529') },
    });
    await conversation.report(say('meanwhile'));
    expect((await conversation.take()).kind).toBe('inject');
    await conversation.untilMonitor({ state: 'running', retryAt: null });

    const first = model.requests.slice(0, 8);
    expect(first.map(({ isQualifier }) => isQualifier)).toEqual([true, false, true, false, true, false, true, false]);
    for (const [index, least] of [200, 400, 800].entries()) {
      expect(first[2 * index + 2].at - first[2 * index + 1].at).toBeGreaterThan(least - 5);
    }
    expect(first[6].prompt).toContain('meanwhile');
  });

  test('include an answer that was cut off, which is not taken for silence', async () => {
    const { conversation } = await observed(({ isFirst }) => (isFirst ? { isCutOff: true } : INJECT));

    expect((await conversation.take()).kind).toBe('inject');
    expect((await conversation.monitors.get('guard')).lastError.message).toContain('without deciding');
  });

  test('include a redirect, which is not followed', async () => {
    const redirect = { status: 307, headers: { location: `${models.url}/v1/chat/completions` } };
    const { conversation } = await observed(({ isFirst }) => (isFirst ? redirect : INJECT));

    await conversation.take();
    expect((await conversation.monitors.get('guard')).lastError.code).toBe('model_error');
  });

  test('honour Retry-After, and never show the key', async () => {
    const own = await Service.forThisTest(configWith(), models.env);
    const model = models.model(
      ({ headers }) => ({ status: 429, headers: { 'retry-after': '600' }, text: headers['x-api-key'] }),
      'anthropic',
    );
    const { conversation } = await observed(undefined, { model: model.name }, own);

    await conversation.untilMonitor({ state: 'backoff' });
    const { retryAt, lastError } = await conversation.monitors.get('guard');
    expect(Date.parse(retryAt) - Date.parse(lastError.at)).toBe(600_000);
    expect(lastError.message).toBe('anthropic answered 429. [REDACTED]');
  });

  test('a look past llm_call_timeout is abandoned, and what it had decided is not sent', async () => {
    const own = await Service.forThisTest(configWith({ llm_call_timeout: 1.5, respawn_backoff: 60 }));
    const halfDone = calling(['inject_message', { message: 'Hello.' }], ['no_such_tool', {}]);
    const { model, conversation } = await observed(({ step }) => (step === 1 ? halfDone : never()), {}, own);

    await conversation.untilMonitor({
      state: 'backoff',
      lastError: { code: 'look_timeout' },
      counters: { modelCalls: 2 },
    });
    await expect.poll(() => model.open).toBe(0);
    await conversation.expectNothing();
  });

  test.each([
    [undefined, /No model is named.*monitor.default_model/],
    ['acme/model', /no known provider.*anthropic, openai, local.*"providers"/],
    ['anthropic/model', /has no key. Set ANTHROPIC_API_KEY/],
  ])('the model %s shows in the state with the remedy, before it is needed', async (name, message) => {
    const { model, conversation } = await observed(undefined, { model: name, when: [{ errors: 9 }] });
    await conversation.untilMonitor({
      state: 'backoff',
      lastError: { code: 'model_unavailable', message: expect.stringMatching(message) },
    });

    await conversation.monitors.change('guard', { model: model.name });
    await conversation.untilMonitor({ state: 'running' });
  });
});

describe('a look that is under way', () => {
  test('is never overlapped, leaves no pile of ticks, and holds up no other monitor', async () => {
    const slow = held();
    const stuck = await Promise.all(Array.from({ length: 20 }, () => observed(slow.script)));
    await expect.poll(() => stuck.every(({ model }) => model.open === 1)).toBe(true);

    const { conversation: other } = await observed(() => INJECT);
    await other.take();
    await other.afterLooks(10);

    slow.answer();
    for (const { model, conversation } of stuck) {
      await conversation.untilMonitor({ counters: { modelCalls: 1 } });
      await conversation.monitors.pause('guard');
      expect([model.mostOpen, model.requests.length]).toEqual([1, 1]);
    }
  });

  test.each(['pause', 'delete'])('delivers nothing after a %s', async (verb) => {
    const slow = held();
    const { model, conversation } = await observed(slow.script);
    await expect.poll(() => model.open).toBe(1);

    await conversation.monitors[verb]('guard');
    slow.answer(INJECT);
    await conversation.report(say('more'));
    await conversation.expectNothing(600);
    expect(model.requests).toHaveLength(1);
  });

  test('keeps the definition that it began with, and the next one has the change', async () => {
    const [slow, next] = [held(), models.model()];
    const { model, conversation } = await observed(slow.script);
    await expect.poll(() => model.open).toBe(1);

    await conversation.monitors.change('guard', { model: next.name });
    await conversation.report(say('more'));
    slow.answer(INJECT);
    expect((await conversation.take()).kind).toBe('inject');
    await expect.poll(() => next.requests.length).toBe(1);
  });
});

describe('ticks', () => {
  test('stop on pause and go on after resume', async () => {
    const own = await Service.forThisTest(configWith());
    const ticks = ticksOf(own);
    const { model, conversation } = await observed(undefined, { 'max-quiet': 0 }, own);
    await expect.poll(() => ticks.getJobSchedulersCount()).toBe(1);

    expect((await conversation.monitors.pause('guard')).state).toBe('paused');
    await expect.poll(() => ticks.getJobSchedulersCount()).toBe(0);
    const asked = model.requests.length;
    await conversation.expectNothing();
    expect(model.requests).toHaveLength(asked);

    expect((await conversation.monitors.resume('guard')).state).toBe('running');
    await conversation.afterLooks();
    await conversation.monitors.change('guard', { interval: 7 });
    await expect.poll(() => ticks.getJobSchedulers()).toMatchObject([{ every: 7_000 }]);
  });

  test('a scheduler that was lost is set again, and one that outlives its monitor is removed', async () => {
    const own = await Service.forThisTest(configWith());
    const ticks = ticksOf(own);
    const { conversation } = await observed(undefined, {}, own);
    await expect.poll(() => ticks.getJobSchedulersCount()).toBe(1);
    const [{ key, every, template }] = await ticks.getJobSchedulers();

    await ticks.removeJobScheduler(key);
    await conversation.afterLooks(10);

    await conversation.monitors.delete('guard');
    await expect.poll(() => ticks.getJobSchedulersCount()).toBe(0);
    await ticks.upsertJobScheduler(key, { every }, template);
    await expect.poll(() => ticks.getJobSchedulersCount()).toBe(0);
  });

  test('at the end there is a last look, which is only recorded, and then no scheduler, and in time nothing', async () => {
    const own = await Service.forThisTest(configWith({}, { retention: { endedMs: 4_000, historyMs: 4_000 } }));
    const script = ({ prompt }) => (prompt.includes('farewell') ? INJECT : 'OK');
    const { conversation } = await observed(script, { interval: 3_600 }, own);
    await conversation.untilMonitor({ counters: { looks: 1, modelCalls: 1 } });
    await conversation.report({ ...say('farewell'), id: 'last' }, step('Read'));

    await own.host.endConversation(conversation.id);
    await expect
      .poll(() => own.operator.monitors(conversation.id).get('guard'))
      .toMatchObject({
        state: 'stopped',
        lastAction: { kind: 'inject', lastLook: true },
        counters: { looks: 2, directives: 0 },
      });

    const [ticks, redis] = [ticksOf(own), own.connectToRedis()];
    await expect.poll(async () => [await ticks.getJobSchedulersCount(), await ticks.count()]).toEqual([0, 0]);
    const keys = async () => Object.keys(await dumpRedis(redis)).join(' ');
    await expect.poll(keys).not.toMatch(/tm_|conversation|tree:|sources|looks|schedules/);
  });
});

describe('workers', () => {
  test('after a restart of the service its monitors go on, a waiting directive is kept, and no rule acts twice', async () => {
    const own = await Service.forThisTest(configWith());
    const conversation = await own.open();
    await conversation.register({ when: [{ errors: 1 }], then: { action: 'inject', message: 'Hm.' } });
    await conversation.report(step('Bash', {}, 'no', { isError: true }));
    await conversation.untilMonitor({ counters: { directives: 1 } });

    await own.process.signal('SIGKILL');
    await own.restart();
    await conversation.afterLooks();
    expect((await conversation.next()).message).toMatch(/^Hm\./);
    await conversation.expectNothing();
  });

  test.each(['SIGKILL', 'SIGTERM'])(
    'a look that %s cuts short is done again, without waiting an interval',
    async (signal) => {
      const own = await Service.forThisTest(configWith());
      const { model, conversation } = await observed(
        ({ isFirst }) => (isFirst ? never() : INJECT),
        { interval: 3_600 },
        own,
      );
      await expect.poll(() => model.open).toBe(1);

      await own.process.signal(signal);
      await own.restart();
      expect((await conversation.take()).kind).toBe('inject');
    },
  );

  test("with several, each look happens once, and a killed one's look is done again elsewhere", async () => {
    const fleet = await Fleet.forThisTest(configWith({}, { machine: { leaseMs: 3_000 } }));
    const first = await fleet.role('tree-monitor');
    const { model, conversation } = await observed(({ isFirst }) => (isFirst ? never() : INJECT), {}, fleet);
    await expect.poll(() => model.open).toBe(1);

    await Promise.all([fleet.role('tree-monitor'), fleet.role('tree-monitor')]);
    expect(model.requests).toHaveLength(1);
    await first.signal('SIGKILL');
    await conversation.take();

    for (let round = 0; round < 10; round++) {
      await conversation.report(say(`round ${round}`));
      await conversation.take();
    }
    await conversation.expectNothing();
    expect([model.requests.length, model.mostOpen]).toEqual([12, 1]);
  });

  test('with none, the service is not ready once a monitor needs one', async () => {
    const fleet = await Fleet.forThisTest();
    expect((await fleet.operator.getStatus()).parts.treeMonitor.ok).toBe(true);

    await observed(undefined, {}, fleet);
    const treeMonitor = { ok: false, detail: expect.stringContaining('wakeful run tree-monitor') };
    expect(await fleet.operator.getStatus()).toMatchObject({ ready: false, parts: { treeMonitor } });
  });
});

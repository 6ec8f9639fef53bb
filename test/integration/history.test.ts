import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dumpFolder, dumpRedis } from '../support/at-rest.ts';
import { step, used } from '../support/events.ts';
import { Fleet } from '../support/fleet.ts';
import { injectInLastLook } from '../support/last-look.ts';
import { expectOneLine, Place } from '../support/place.ts';
import { isAlive } from '../support/processes.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { EMBEDDED, expectRefusal, Service } from '../support/service.ts';

const models = ModelServer.forThisFile();
const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
const PUSH = { before: 'tool', callId: 'c', tool: 'Bash', input: { command: 'git push private-branch' } };

const summariesOf = async ({ operator }, since) => (await operator.getHistory({ since })).items;
const untilSummary = (api, expected) => expect.poll(() => summariesOf(api)).toMatchObject([expected]);
const gate = (conversation, name, action, more) =>
  conversation.register({
    name,
    before: 'tool',
    when: [{ command: 'push' }],
    then: { action, message: 'private-message' },
    ...more,
  });

test('a summary outlives its records, has what happened, and holds no command, output or tree', async () => {
  const notify = [{ type: 'command', command: 'true' }];
  const service = await Service.forThisTest({ notify, retention: { endedMs: 1_000 } });
  const conversation = await service.open({ label: `shop: ${TOKEN}`, attended: false }, 'night');

  await conversation.report(used(1_000, 200, 0.5), step('Bash', { command: 'private-call' }, 'private-result'));
  await conversation.run('echo private-output; exit 3', { description: 'the build' });
  await gate(conversation, 'trial', 'deny', { shadow: true });
  await gate(conversation, 'brake', 'hold');
  await conversation.client.askGate(PUSH);
  await conversation.next('steered');
  await expect
    .poll(async () => (await summariesOf(service))[0].actions)
    .toContainEqual(expect.objectContaining({ personTold: true }));
  expect((await summariesOf(service))[0]).toMatchObject({
    state: 'held',
    needs: [{ command: 'wakeful release night' }],
  });

  await service.operator.releaseConversation('night');
  await conversation.next('steered');
  await service.host.endConversation('night');
  await expect.poll(async () => (await service.operator.listConversations()).items).toEqual([]);

  const [summary] = await summariesOf(service);
  expect(summary).toMatchObject({
    label: expect.stringMatching(/^shop: /),
    state: 'ended',
    endReason: 'deleted',
    inputTokens: 1_000,
    outputTokens: 200,
    costUsd: 0.5,
    costByHour: [{ costUsd: 0.5 }],
    watches: [{ description: 'the build', state: 'exited', exitCode: 3, droppedLines: 0 }],
    needs: [],
  });
  expect(summary.actions.toSorted((left, right) => left.kind.localeCompare(right.kind))).toMatchObject([
    { kind: 'deny', monitor: 'trial', shadow: true, outcome: 'recorded', personTold: false },
    { kind: 'hold', monitor: 'brake', outcome: 'delivered', personTold: true },
    { kind: 'release', monitor: 'brake', outcome: 'delivered' },
  ]);
  expect(JSON.stringify([summary, await dumpRedis(service.connectToRedis())])).not.toMatch(/private-|ghp_a1B2/);
});

test('an action is told apart as delivered, lost, or only recorded', async () => {
  const service = await Service.forThisTest(models.config);
  const conversation = await service.open();
  const rule = (name, tool) =>
    conversation.register({ name, when: [{ tool }], then: { action: 'inject', message: 'Careful.' } });
  const outcomeOf = async (name) => (await conversation.monitors.get(name)).lastAction?.outcome;

  await Promise.all([rule('heard', 'a'), rule('unheard', 'b')]);
  await conversation.report(step('a', {}));
  await conversation.next('steered');
  await conversation.report(step('b', {}));
  await expect.poll(() => outcomeOf('unheard')).toBe('pending');
  await injectInLastLook(conversation, models, 'late');
  await service.host.endConversation(conversation.id);

  const expected = { heard: 'delivered', unheard: 'lost', late: 'recorded' };
  const byName = (all) =>
    Object.fromEntries(
      all.map(({ name, monitor = name, lastAction, outcome }) => [monitor, outcome ?? lastAction?.outcome]),
    );
  const everyMonitor = () => service.http('GET', '/v1/search/monitors', { token: service.tokens.operator });
  await expect.poll(async () => byName((await everyMonitor()).body.items)).toEqual(expected);
  await expect.poll(async () => byName((await summariesOf(service))[0].actions)).toEqual(expected);
});

test('a killed service loses nothing, and `history` needs no service and leaves none', async () => {
  const service = await Service.forThisTest({}, EMBEDDED);
  const { place } = service;
  const held = await service.open(
    { label: 'shop: \x1b[31m<b>pay</b>', workspace: place.work, attended: false },
    'it is',
  );
  await gate(held, 'brake', 'hold');
  await held.client.askGate(PUSH);
  await held.report(used(10, 5, 1.25));
  await service.process.signal('SIGKILL');

  const { code, stdout } = await place.run(['history', '--since', '12h']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Needs you\n.*<b>pay<\/b>: Held by brake.*\n {4}wakeful release 'it is'\n\n/);
  expect(stdout).toContain(`${place.work}: 1 conversation, $1.25`);
  expect(stdout).toContain('you were not told');
  expect(stdout).not.toContain('\x1b');

  await expect.poll(() => existsSync(join(place.home, 'service.json'))).toBe(false);
  expect(isAlive(service.process.pid)).toBe(false);
});

test('a fleet has one history, whichever API is asked', async () => {
  const fleet = await Fleet.forThisTest();
  await (await fleet.open({ label: 'shop' })).run('exit 4');

  await fleet.attach(fleet.place, (await fleet.role('api', '--port', '0')).url, fleet.env);
  await untilSummary(fleet, { label: 'shop', watches: [{ exitCode: 4 }] });
});

test('a summary expires after retention.historyMs, but not while its conversation is open', async () => {
  const service = await Service.forThisTest({ retention: { historyMs: 500 } });
  await service.open({}, 'stays');
  await service.host.endConversation((await service.open({}, 'goes')).id);
  await untilSummary(service, { id: 'stays' });
});

test("a deleted summary leaves the embedded Redis's files", async () => {
  const service = await Service.forThisTest({ retention: { endedMs: 1_000 } }, EMBEDDED);
  for (const label of ['forget-this', 'keep-this'])
    await service.host.endConversation((await service.open({ label })).id);
  await expect.poll(async () => (await service.operator.listConversations()).items).toEqual([]);

  expect(await service.place.json(['history', 'forget', '--delete'])).toEqual({ deleted: 1 });
  await untilSummary(service, { label: 'keep-this' });
  await service.process.signal('SIGTERM');
  expect(Object.values(dumpFolder(join(service.place.home, 'redis'))).join()).not.toContain('forget-this');
});

describe('with several conversations', () => {
  const service = Service.forThisFile();

  test('a command takes a label or the start of an id, and lists the choices when several fit', async () => {
    await service.open({ label: 'shop: cart', channel: 'pi' }, 'pi-7f3a');
    await service.open({ label: 'shop: search', channel: 'pi' }, 'pi-7f9b');

    for (const name of ['shop: c', 'pi-7f3', '7f3']) {
      expect((await service.place.json(['outcome', name], service.env)).conversationId).toBe('pi-7f3a');
    }
    for (const command of [['outcome'], ['history'], ['monitors', 'list', '--conversation']]) {
      const result = await service.place.run([...command, 'shop'], service.env);
      expectOneLine(result, /2 conversations .*pi-7f9b \(shop: search\); pi-7f3a \(shop: cart\)/);
    }
  });

  test('`since` is a time or an age, and leaves out what had ended by then', async () => {
    await service.host.endConversation((await service.open({}, 'over')).id);
    const ids = async (since) => (await summariesOf(service, since)).map(({ id }) => id);

    expect(await ids('1h')).toContain('over');
    expect(await ids(new Date(Date.now() + 60_000).toISOString())).not.toContain('over');
    const refused = await service.http('GET', '/v1/history?since=yesterday', { token: service.tokens.operator });
    expectRefusal(refused, 400, 'invalid_request', /12h/);
  });
});

test('`console` starts a service that stays', async () => {
  const place = Place.forThisTest();
  place.defer(() => place.run(['down']));

  const { url } = await place.json(['console', '--no-open']);
  expect((await fetch(url, { redirect: 'manual' })).headers.get('location')).toBe('/');
  expect(await place.json(['status'])).toMatchObject({ ready: true });
});

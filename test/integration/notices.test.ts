import { describe, expect, test } from 'vitest';
import { startFeed } from '../support/feed.ts';
import { Service } from '../support/service.ts';

const NOTICE_MS = 300;
const LONGER_MS = 3 * NOTICE_MS;
const FAILING = 'while :; do no_such_cmd; sleep 0.05; done';

const service = Service.forThisFile({ monitors: { stderrNoticeMs: NOTICE_MS } });
const codesOf = ({ notices }) => notices.map(({ code }) => code);

describe('a command that fails only on stderr', () => {
  test('gets one early notice with the tail, inside the fence, and runs on', async () => {
    const conversation = await service.open();
    const id = await conversation.start(FAILING);

    const delivery = await conversation.take();
    expect(delivery.body).toMatchObject({
      state: 'running',
      terminal: false,
      events: [],
      notices: [{ code: 'stderr_only', message: expect.stringContaining('no_such_cmd: command not found') }],
    });
    const [before, fenced] = delivery.text.split('<untrusted-output>');
    expect(before).toContain('stderr but no stdout');
    expect(before).not.toContain('no_such_cmd');
    expect(fenced).toContain('no_such_cmd');

    await conversation.settle(delivery);
    await conversation.expectNothing(LONGER_MS);
    await conversation.client.stopWatch(id);
    expect(await conversation.next()).toMatchObject({ terminal: true, notices: [] });
  });

  test('also when it printed something first', async () => {
    const conversation = await service.open();
    await conversation.start(`echo starting; ${FAILING}`);
    expect((await conversation.next()).events).toEqual(['starting']);
    expect(codesOf(await conversation.next())).toEqual(['stderr_only']);
  });

  test('shows no secret, whole or half written', async () => {
    const conversation = await service.open();
    const env = { PATH: process.env.PATH, DEPLOY_TOKEN: 'hunter2-hunter2' };
    await conversation.start('printf "refused %s\\nretrying %.9s" $DEPLOY_TOKEN $DEPLOY_TOKEN >&2; sleep 999', { env });

    const delivery = await conversation.take();
    expect(delivery.body.stderrTail).toBe('refused [REDACTED]\nretrying …[cut]');
    expect(JSON.stringify(delivery)).not.toContain('hunter');
  });

  test.each([
    ['in exit-only mode', FAILING, { wake_on: 'exit' }],
    [
      'while stdout is only filtered',
      'while :; do echo warning >&2; echo fine; sleep 0.02; done',
      { match: ['ERROR'] },
    ],
    ['for one warning after stdout', 'echo fine; sleep 0.1; echo warning >&2; sleep 999', { match: ['ERROR'] }],
    ['for plain silence', 'sleep 999', {}],
  ])('no notice comes %s', async (_, command, args) => {
    const conversation = await service.open();
    await conversation.start(command, args);
    await conversation.expectNothing(LONGER_MS);
    await service.host.endConversation(conversation.id);
  });

  test('no notice comes with stderrNoticeMs 0', async () => {
    const conversation = await (await Service.forThisTest({ monitors: { stderrNoticeMs: 0 } })).open();
    await conversation.start(FAILING);
    await conversation.expectNothing(LONGER_MS);
  });
});

describe('stderr: "events"', () => {
  test('makes its lines events, in place of a notice', async () => {
    const conversation = await service.open();
    await conversation.start('no_such_cmd; sleep 999', { stderr: 'events' });

    expect(await conversation.next()).toMatchObject({ events: [expect.stringMatching(/not found/)], notices: [] });
    await conversation.expectNothing(LONGER_MS);
  });

  test('never mixes a line of one stream into a line of the other, and tells each once', async () => {
    const command = 'printf "half "; printf "password=hun" >&2; sleep 0.1; echo whole; printf "ter2222" >&2';
    const { events, ending } = await (await service.open()).run(command, { stderr: 'events' });
    expect(events).toEqual(['half whole', 'password=[REDACTED]']);
    expect(ending.stderrTail).toBe('');
  });

  test('keeps the tail where a filter may hide why the command failed', async () => {
    const { events, ending } = await (await service.open()).run('no_such_cmd', { stderr: 'events', match: ['ERROR'] });
    expect(events).toEqual([]);
    expect(ending.stderrTail).toContain('command not found');
  });
});

describe('idle_after_ms', () => {
  test('gives one notice for each quiet spell', async () => {
    const conversation = await service.open();
    const feed = await startFeed(conversation, { idle_after_ms: NOTICE_MS });
    expect(codesOf(await conversation.next())).toEqual(['idle']);

    for (const line of ['beat', 'beat again']) {
      feed.write(`${line}\n`);
      expect(await conversation.next()).toMatchObject({ events: [line], notices: [] });

      const delivery = await conversation.take();
      expect(delivery.body).toMatchObject({ events: [], notices: [{ code: 'idle' }], terminal: false });
      expect(delivery.text).toMatch(/is still running\.\nNotice: It has printed nothing for [\d.]+ s/);
      await conversation.settle(delivery);
      await conversation.expectNothing(LONGER_MS);
    }
  });

  test('a spell that is over before it could be told is not told', async () => {
    const conversation = await service.open();
    const command = 'echo first; until [ -e resume ]; do sleep 0.02; done; while :; do echo more; sleep 0.02; done';
    const id = await conversation.start(command, { idle_after_ms: 1_000 });
    const first = await conversation.take();
    await conversation.expectNothing(1_200);

    service.place.write('resume');
    await expect.poll(async () => (await conversation.watch(id)).counters.linesObserved).toBeGreaterThan(1);
    await conversation.settle(first);
    expect((await conversation.next()).notices).toEqual([]);
    await service.host.endConversation(conversation.id);
  });

  test('in exit-only mode its wake leaves the lines for the ending', async () => {
    const conversation = await service.open();
    const id = await conversation.start('echo beat; sleep 9999', { wake_on: 'exit', idle_after_ms: 1_000 });
    expect(await conversation.next()).toMatchObject({ events: [], notices: [{ code: 'idle' }] });

    await conversation.client.stopWatch(id);
    expect(await conversation.next()).toMatchObject({ events: ['beat'], terminal: true });
  });

  test('one of over 24 days, which no timer can hold, is not due at once', async () => {
    const conversation = await service.open();
    await conversation.start('sleep 999', { idle_after_ms: 2 ** 40 });
    await conversation.expectNothing();
    expect(service.process.stderr).not.toContain('TimeoutOverflowWarning');
  });
});

describe('max_wakes', () => {
  test('the last wake says that the budget is spent, and only the terminal wake follows, with the rest', async () => {
    const conversation = await service.open();
    const feed = await startFeed(conversation, { max_wakes: 2 });

    feed.write('one\n');
    expect(await conversation.next()).toMatchObject({ events: ['one'], notices: [] });
    feed.write('two\n');
    const last = await conversation.take();
    expect(last.body).toMatchObject({ events: ['two'], notices: [{ code: 'wake_budget_spent' }] });
    expect(last.text).toContain('only its ending will wake you');
    await conversation.settle(last);

    await feed.say('three\nfour\n');
    await conversation.expectNothing();
    expect(await conversation.watch(feed.id)).toMatchObject({ state: 'running', maxWakes: 2 });

    feed.close();
    expect(await conversation.next()).toMatchObject({ events: ['three', 'four'], terminal: true, droppedLines: 0 });
  });

  test('a notice spends it too, and a busy host does not', async () => {
    const conversation = await service.open();
    const feed = await startFeed(conversation, { max_wakes: 1, idle_after_ms: NOTICE_MS });

    expect(codesOf(await conversation.next('busy'))).toEqual(['idle', 'wake_budget_spent']);
    expect(codesOf(await conversation.next())).toEqual(['idle', 'wake_budget_spent']);
    await feed.say('late\n');
    await conversation.expectNothing(LONGER_MS);
  });
});

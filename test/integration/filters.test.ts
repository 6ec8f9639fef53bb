import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startFeed } from '../support/feed.ts';
import { isAlive, processesOf } from '../support/processes.ts';
import { expectRefusal, Service } from '../support/service.ts';

const service = Service.forThisFile({
  monitors: { rateLimit: { windowMs: 100, maxLinesPerWindow: 50, sustainedWindows: 3 } },
});
const run = async (command, args) => (await service.open()).run(command, args);
const post = (conversation, args) =>
  conversation.http('POST', '/v1/watches', { body: { command: 'touch ran', description: 'test', ...args } });

describe('match and ignore', () => {
  test('keep a line that matches any of the first and none of the second, and count the rest', async () => {
    const conversation = await service.open();
    const feed = await startFeed(conversation, { match: ['ERROR', '(?i)^warn'], ignore: ['healthz', 'favicon'] });

    await feed.say('INFO fine\nERROR in healthz\n\n');
    await conversation.expectNothing();
    feed.write('ERROR disk\nINFO fine\nWarning: slow\n');
    expect(await conversation.next()).toMatchObject({ events: ['ERROR disk', 'Warning: slow'], linesFiltered: 4 });

    feed.close();
    expect((await conversation.take()).text).toContain('Lines filtered out: 4.');
    await conversation.untilWatch(feed.id, { counters: { linesObserved: 6, linesFiltered: 4, linesDelivered: 2 } });
  });

  test('see the line without its colours, and the event keeps them', async () => {
    const { events } = await run(String.raw`printf '\e[31mERR\e[1mOR\e[0m x\n\e[31mother\n'`, {
      match: ['^ERROR x$', '31m'],
    });
    expect(events).toEqual(['\x1b[31mERR\x1b[1mOR\x1b[0m x']);
  });

  test('see the line redacted, so that they cannot spell out a secret', async () => {
    const command = 'echo password=hunter2222';
    expect((await run(command, { match: ['=hun'] })).events).toEqual([]);
    expect((await run(command, { until: '=hun' })).ending.state).toBe('exited');
    expect((await run(command, { match: ['REDACTED'] })).events).toEqual(['password=[REDACTED]']);
  });

  test('filtered lines do not count toward the line rate limit', async () => {
    const busy = 'for i in $(seq 60); do seq 200; sleep 0.02; done; echo ERROR';
    expect((await run(busy)).ending.state).toBe('rate_limited');

    const { events, ending } = await run(busy, { match: ['ERROR'] });
    expect(events).toEqual(['ERROR']);
    expect(ending).toMatchObject({ state: 'exited', linesFiltered: 12_000, droppedLines: 0 });
  });

  test('a pattern that would backtrack for ever does not', async () => {
    const { events } = await run(`echo ${'a'.repeat(4_000)}!; echo aa`, { match: ['^(a+)+$'] });
    expect(events).toEqual(['aa']);
  });

  test('with the costliest patterns, every line is still read, also after the command has gone', async () => {
    // Thue-Morse, so that the text never settles into a few states.
    const letters = Array.from(
      { length: 12_000 },
      (_, index) => 'ab'[index.toString(2).replaceAll('0', '').length % 2],
    );
    service.place.write('hard.log', `${letters.join('').replace(/.{2000}/g, '$&\n')}wanted\n`);

    const { events, ending } = await run('cat hard.log', { match: ['a[ab]{900}[cd]', 'wanted'] });
    expect(events).toEqual(['wanted']);
    expect(ending.linesFiltered).toBe(6);
  });
});

describe('until', () => {
  const POLL = 'for i in $(seq 30); do echo wait; sleep .03; done; echo ok; sleep 999';

  test('with wake_on "exit" makes one wake in all, and ends the command', async () => {
    const conversation = await service.open();
    const id = await conversation.start(POLL, { until: '^ok$', wake_on: 'exit' });

    const delivery = await conversation.take();
    expect(delivery.body).toMatchObject({ seq: 1, terminal: true, state: 'matched', error: null });
    expect(delivery.body.events).toEqual([...Array(30).fill('wait'), 'ok']);
    expect(delivery.text).toContain('has ended: matched. The last line matched "until".');
    expect(processesOf(id).filter(isAlive)).toEqual([]);
  });

  test('its line is the last of the terminal wake, however slowly the command ends', async () => {
    const { wakes, ending } = await run('trap "" TERM; printf "ok\\nafter\\n"; sleep 999', { until: 'ok' });
    expect(wakes).toHaveLength(1);
    expect(ending).toMatchObject({ state: 'matched', events: ['ok'], signal: 'SIGKILL' });
  });

  test('its line is neither filtered nor pushed out by a flood behind it', async () => {
    const { ending } = await run('echo wait; echo ok; yes', { until: 'ok', ignore: ['.'] });
    expect(ending).toMatchObject({ state: 'matched', events: ['ok'], linesFiltered: 1, droppedLines: 0 });
  });

  test('matches the last words of a command that exits at once, and says so when nothing did', async () => {
    expect((await run('printf ok; exit 3', { until: 'ok' })).ending).toMatchObject({ state: 'matched', exitCode: 3 });

    const conversation = await service.open();
    await conversation.start('echo no', { until: 'ok', wake_on: 'exit' });
    expect((await conversation.take()).text).toMatch(/has ended: exited\..* No line matched "until"/);
  });

  test('reads stderr where that makes events', async () => {
    const { ending } = await run('echo listening >&2; sleep 999', { until: 'listening', stderr: 'events' });
    expect(ending).toMatchObject({ state: 'matched', events: ['listening'] });
  });
});

test.each([
  [{ match: ['fine', '(open'] }, /^"match\.1" is not a pattern.*missing closing \)/],
  [{ ignore: ['(?=ahead)'] }, /^"ignore\.0" is not a pattern.*no lookaround/],
  [{ until: String.raw`(a)\1` }, /^"until" is not a pattern/],
  [{ until: '' }, /^"until" must not be empty/],
  [{ match: 'ERROR' }, /^"match" must be a list/],
  [{ match: ['x'.repeat(1_001)] }, /^"match\.0" must be at most 1000 characters/],
  [{ ignore: Array(101).fill('x') }, /^"ignore" must have at most 100 patterns/],
  [{ match: ['a{600}'], until: 'b{600}' }, /^"until" takes the watch's patterns to \d+ steps/],
  [{ max_wakes: 0 }, /^"max_wakes" must be at least 1/],
  [{ idle_after_ms: 5 }, /^"idle_after_ms" must be at least 100/],
  [{ while_pid: -1 }, /^"while_pid" must be at least 1/],
  [{ stderr: 'both' }, /^"stderr" must be one of "tail", "events"/],
])('a bad argument is refused by name: %#', async (args, message) => {
  expectRefusal(await post(await service.open(), args), 400, 'monitor_invalid', message);
  expect(existsSync(join(service.place.work, 'ran'))).toBe(false);
});

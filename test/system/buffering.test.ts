import { describe, expect, test } from 'vitest';
import { descendantNamed, descendantsOf, processesOf, untilGone } from '../support/processes.ts';
import { Service } from '../support/service.ts';

const service = Service.forThisFile();
const PYTHON = `python3 -c 'import time; print("early"); open("printed", "w").write("yes"); time.sleep(999)'`;
const SOURCE = '(echo x; echo y; sleep 999)';

async function expectStuck(command, args) {
  const conversation = await service.open();
  await conversation.start(command, args);
  await conversation.expectNothing(1_500);
}

async function firstEvents(command, args) {
  const conversation = await service.open();
  await conversation.start(command, args);
  return (await conversation.next()).events;
}

test('Python does not buffer, unless the environment says that it should', async () => {
  await expectStuck(PYTHON, { env: { PATH: process.env.PATH, PYTHONUNBUFFERED: '' } });
  await expect.poll(() => service.place.read('printed')).toBe('yes');
  expect(await firstEvents(PYTHON)).toEqual(['early']);
});

test('match does the work of a grep that buffers', async () => {
  await expectStuck(`${SOURCE} | grep x | cat`);
  expect(await firstEvents(SOURCE, { match: ['x'] })).toEqual(['x']);
});

describe('pty', () => {
  const run = async (command, args) => (await service.open()).run(command, { pty: true, ...args });

  test('makes a program that buffers print each line', async () => {
    await expectStuck(`${SOURCE} | sed -n /x/p`);
    expect(await firstEvents(`${SOURCE} | sed -n /x/p`, { pty: true })).toEqual(['x']);
  });

  test('is stdout alone: stderr, the exit code and the empty stdin are as ever', async () => {
    const { events, ending } = await run(
      'for fd in 0 1 2; do [ -t $fd ] && echo tty $fd; done; cat; echo no >&2; exit 3',
    );
    expect(events).toEqual(['tty 1']);
    expect(ending).toMatchObject({ exitCode: 3, stderrTail: 'no' });
  });

  test('loses nothing of a command that prints much and exits at once', async () => {
    const { events, ending } = await run('seq 30000; printf end', { wake_on: 'exit' });
    expect(events.slice(-2)).toEqual(['30000', 'end']);
    expect(events.length + ending.droppedLines).toBe(30_001);
  });

  test('loses nothing when costly patterns keep its lines waiting long after the command has gone', async () => {
    const letters = Array.from({ length: 4_000 }, (_, index) => 'ab'[index.toString(2).replaceAll('0', '').length % 2]);
    service.place.write('hard.log', `${`${letters.join('')}\n`.repeat(20)}END\n`);

    const { events, ending } = await run('cat hard.log', { match: ['a[ab]{900}[^ab]', 'END'] });
    expect([events, ending.linesFiltered]).toEqual([['END'], 20]);
  });

  test('starts no pager', async () => {
    const git = 'git -c user.name=n -c user.email=e -c core.pager="sleep 999"';
    const { events } = await run(
      `git init -q repo; cd repo; ${git} commit -q --allow-empty -m subject; ${git} log --format=%s`,
    );
    expect(events).toEqual(['subject']);
  });

  test.each([
    ['its watch is stopped', (_, conversation, id) => conversation.client.stopWatch(id)],
    ['the service is killed', ({ process }) => process.signal('SIGKILL')],
  ])('leaves no process when %s', async (_, end) => {
    const own = await Service.forThisTest();
    const conversation = await own.open();
    const id = await conversation.start('sleep 999 & echo up; wait', { pty: true });
    await conversation.next();
    const holder = descendantNamed(own.process.pid, /^script/);
    const pids = [holder, ...descendantsOf(holder), ...processesOf(id)];
    expect(pids).toHaveLength(4);

    await end(own, conversation, id);
    await untilGone(pids);
  });
});

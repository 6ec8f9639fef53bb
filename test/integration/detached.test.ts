import { describe, expect, test } from 'vitest';
import { identify, isRunning } from '../../libs/shared/platform/processes/identity.ts';
import { MAIN, NODE, Place } from '../support/place.ts';
import { descendantNamed, descendantsOf, isAlive, untilGone } from '../support/processes.ts';
import { Service } from '../support/service.ts';

const shared = Service.forThisFile();
const QUIET = '>/dev/null 2>&1';

// Each starts one process outside the watch's session.
const ALL = [
  (child) => `setsid ${child} ${QUIET} &`,
  (child) => `(setsid nohup ${child} ${QUIET} &);`,
  // Only its pipe tells whose it is.
  (child) => `(env -i setsid ${child} &);`,
  // Only its parent does.
  (child) => `env -i setsid ${child} ${QUIET} &`,
];

let files = 0;

/** Starts a watch whose children have detached in these ways. It then waits for a file, prints "done" and exits. */
async function startDetaching(conversation, ways, { args, first = '' } = {}) {
  const { place } = conversation.api;
  const file = `pids-${files++}`;
  const child = `sh -c '${first} echo $$ >> ${file}; exec sleep 120'`;
  const starts = ways.map((way) => way(child)).join(' ');
  const id = await conversation.start(`${starts} until [ -e ${file}.go ]; do sleep 0.05; done; echo done`, args);

  const read = () => place.read(file).split('\n').slice(0, -1).map(Number);
  await expect.poll(read).toHaveLength(ways.length);
  const identities = read().map(identify);
  place.defer(() => {
    for (const { pid } of identities.filter(isRunning)) process.kill(pid, 'SIGKILL');
  });
  return { id, pids: read(), finish: () => place.write(`${file}.go`) };
}

const noticesAtEnd = async (conversation) => (await conversation.untilEnded()).at(-1).notices;
const saying = (pattern) => [{ code: 'detached', message: expect.stringMatching(pattern) }];

describe('a detached process', () => {
  test.each([
    ['a watch', {}],
    ['a watch with a terminal', { pty: true }],
    ['a durable watch', { durable: true }],
  ])("ends when %s is stopped, and another watch's does not", async (_, args) => {
    const conversation = await shared.open();
    const watch = await startDetaching(conversation, ALL, { args });
    const other = await startDetaching(conversation, ALL, { args });

    await conversation.client.stopWatch(watch.id);
    expect(await noticesAtEnd(conversation)).toEqual(saying(/^4 detached processes were ended.*"durable"\.$/));
    expect(watch.pids.filter(isAlive)).toEqual([]);
    expect(other.pids.filter(isAlive)).toEqual(other.pids);

    await conversation.client.stopWatch(other.id);
    await conversation.untilEnded();
  });

  test('that ignores TERM is killed when the command exits by itself', async () => {
    const conversation = await shared.open();
    const { pids, finish } = await startDetaching(conversation, ALL.slice(0, 3), { first: 'trap "" TERM;' });

    finish();
    const ending = (await conversation.untilEnded()).at(-1);
    expect(ending).toMatchObject({ state: 'exited', exitCode: 0, notices: saying(/^3 detached/) });
    expect(pids.filter(isAlive)).toEqual([]);
  });

  test('of Node ends when "until" matches', async () => {
    shared.place.write(
      'helper.mjs',
      `import { spawn } from 'node:child_process';
       console.log(spawn('sleep', ['120'], { detached: true, stdio: 'ignore' }).pid);`,
    );
    const { events, ending } = await (await shared.open()).run(`${NODE} helper.mjs; sleep 120`, { until: '^\\d+$' });

    expect(ending).toMatchObject({ state: 'matched', notices: saying(/^1 detached process was ended/) });
    expect(isAlive(Number(events[0]))).toBe(false);
  });

  test('that cannot be found, and holds the output open, is said to be possibly alive', async () => {
    const conversation = await shared.open();
    const { pids, finish } = await startDetaching(conversation, [
      (child) => `(env -i setsid ${child} 3>&1 ${QUIET} &);`,
    ]);

    finish();
    expect(await noticesAtEnd(conversation)).toEqual(saying(/^A detached process may still be running/));
    expect(pids.filter(isAlive)).toEqual(pids);
  });

  test.each([{}, { pty: true }])('is not reported by a watch that has none: %j', async (args) => {
    const { ending } = await (await shared.open()).run('nohup sleep 0.1 & echo one', args);
    expect(ending.notices).toEqual([]);
  });

  test('is left alone if it is a Wakeful service, though the watch is its parent', async () => {
    const inner = Place.forThisTest();
    inner.defer(() => inner.run(['down']));
    const conversation = await shared.open();
    const command = `${NODE} ${MAIN} watch 'cut -d" " -f4 /proc/$PPID/stat > service; sleep 120' ${QUIET}`;
    const id = await conversation.start(`cd ${inner.work}; ${command}`, { env: inner.env });
    await expect.poll(() => inner.read('service'), { timeout: 45_000 }).toMatch(/\n/);
    // Without a second client, it would stop by itself.
    inner.spawn(['watch', 'echo ready > second; sleep 120']);
    await expect.poll(() => inner.read('second'), { timeout: 45_000 }).toContain('ready');
    const pid = Number(inner.read('service'));
    const own = [pid, descendantNamed(pid, /guard-main/), descendantNamed(pid, /redis-server|valkey-server/)];

    await conversation.client.stopWatch(id);
    expect(await noticesAtEnd(conversation)).toEqual([]);
    expect(own.filter(isAlive)).toEqual(own);
  });
});

test('detached processes end with the service: by its guard, by the next start, and in a shutdown', async () => {
  const service = await Service.forThisTest();
  const conversation = await service.open();

  const guarded = await startDetaching(conversation, ALL);
  const everything = [...guarded.pids, ...descendantsOf(service.process.pid)];
  await service.process.signal('SIGKILL');
  await untilGone(everything);
  await service.restart();

  const [running, exited] = [
    await startDetaching(conversation, ALL),
    await startDetaching(conversation, ALL.slice(0, 3)),
  ];
  const shell = descendantNamed(service.process.pid, new RegExp(`^/bin/bash.*pids-${files - 1}\\b`));
  service.process.child.kill('SIGSTOP');
  process.kill(descendantNamed(service.process.pid, /guard-main/), 'SIGKILL');
  await service.process.signal('SIGKILL');
  process.kill(-shell, 'SIGKILL');
  const left = [...running.pids, ...exited.pids];
  expect(left.filter(isAlive)).toEqual(left);
  await service.restart();
  expect(left.filter(isAlive)).toEqual([]);

  const last = await startDetaching(conversation, ALL);
  await service.process.signal('SIGTERM');
  expect(last.pids.filter(isAlive)).toEqual([]);
});

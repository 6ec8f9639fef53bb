import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isStopped, processesOf } from '../support/processes.ts';
import { Service } from '../support/service.ts';

const SECRET = 'f00d'.repeat(16);
// On a busy machine, 200 starts at once take longer than the default allows.
const service = Service.forThisFile(
  { machine: { startTimeoutMs: 30_000 } },
  { FROM_WORKER: 'yes', WAKEFUL_SECRET: SECRET },
);
const run = async (command, args, settings) => (await service.open(settings)).run(command, args);
const inLedger = (id) => readdirSync(join(service.place.home, 'ledger/local')).some((name) => name.startsWith(id));

describe('the shell', () => {
  test('is bash, leads its own process group, and has no stdin', async () => {
    const { events } = await run('echo $BASH; read -a stat < /proc/$$/stat; echo $((stat[4] == $$)); cat');
    expect(events).toEqual(['/bin/bash', '1']);
  });

  test('runs in the workdir, else the workspace, else the folder of the worker', async () => {
    const workspace = join(service.place.folder, 'a space');
    mkdirSync(join(workspace, 'sub'), { recursive: true });

    expect((await run('pwd')).events).toEqual([service.place.work]);
    expect((await run('pwd', {}, { workspace })).events).toEqual([workspace]);
    expect((await run('pwd', { workdir: 'sub' }, { workspace })).events).toEqual([join(workspace, 'sub')]);
    expect((await run('pwd', { workdir: '/' }, { workspace })).events).toEqual(['/']);
  });

  test("gets the host's environment when given one, else the worker's", async () => {
    const command = 'echo "$FROM_WORKER/$FROM_HOST"';
    expect((await run(command)).events).toEqual(['yes/']);
    expect((await run(command, { env: { FROM_HOST: 'yes' } })).events).toEqual(['/yes']);
  });

  test('is not changed by start-up files, options or exported functions', async () => {
    const hook = service.place.write('hook.sh', 'echo hooked');
    const env = { BASH_ENV: hook, ENV: hook, SHELLOPTS: 'xtrace', BASHOPTS: 'failglob', CDPATH: '/', GLOBIGNORE: '*' };
    Object.assign(env, {
      PS4: '$(echo hooked)',
      PROMPT_COMMAND: 'echo hooked',
      'BASH_FUNC_pwd%%': '() { echo hooked; }',
    });

    const { events, ending } = await run('type -t pwd; compgen -e', { env });
    expect(events[0]).toBe('builtin');
    expect(events.filter((name) => name in env)).toEqual([]);
    expect(ending.stderrTail).toBe('');
  });

  test("does not inherit the service's secrets", async () => {
    await run('env > inherited');
    await run('env > given', { env: { PATH: process.env.PATH, COPY: SECRET, WAKEFUL_TOKEN: service.tokens.host } });

    expect(service.place.read('inherited')).toContain('FROM_WORKER');
    expect(service.place.read('given')).toContain('PATH');
    expect(service.place.read('inherited') + service.place.read('given')).not.toMatch(/f00df00d|wakeful_host/);
  });
});

describe('endings', () => {
  test.each([
    ['exit 0', { exitCode: 0, signal: null, error: null }],
    ['exit 7', { exitCode: 7, signal: null, error: { code: 'monitor_command_failed' } }],
    ['no_such_program', { exitCode: 127, stderrTail: expect.stringContaining('not found') }],
    ['--help', { exitCode: 127 }],
    ['kill -KILL $$', { exitCode: null, signal: 'SIGKILL' }],
    ['exit 137', { exitCode: 137, signal: null }],
    ['kill -INT $$', { exitCode: null, signal: 'SIGINT' }],
    ['kill -PIPE $$', { exitCode: null, signal: 'SIGPIPE' }],
    ['(sleep 0.1; kill -CONT $$) & kill -STOP $$; exit 3', { exitCode: 3, signal: null }],
    ['(sleep 0.1; kill -KILL $$) & kill -STOP $$', { exitCode: null, signal: 'SIGKILL' }],
  ])('%s', async (command, expected) => {
    expect((await run(command)).ending).toMatchObject({ state: 'exited', ...expected });
  });

  test.each([
    ['kill -34 $$', {}, 'SIG34'],
    ["exec sh -c 'kill -35 $$'", {}, 'SIG35'],
    ['kill -64 0', {}, 'SIG64'],
    ['kill -35 $$', { pty: true }, 'SIG35'],
    ['kill -35 $$', { durable: true }, 'SIG35'],
  ])('a real-time signal is a failure: %s with %j', async (command, args, signal) => {
    const error = { code: 'monitor_command_failed', message: `The command was killed by ${signal}.` };
    expect((await run(command, args)).ending).toMatchObject({ state: 'exited', exitCode: null, signal, error });
  });

  test('the watch goes on after bash exits, until its children have too', async () => {
    const conversation = await service.open();
    const id = await conversation.start('(until [ -e go ]; do sleep 0.05; done; echo child) & echo parent; exit 4');
    expect((await conversation.next()).events).toEqual(['parent']);
    await conversation.expectNothing();
    expect((await conversation.watch(id)).state).toBe('running');

    service.place.write('go');
    const wakes = await conversation.untilEnded();
    expect(wakes.flatMap(({ events }) => events)).toEqual(['child']);
    expect(wakes.at(-1)).toMatchObject({ state: 'exited', exitCode: 4 });
  });

  test('a command that keeps forking and exiting is not taken for gone, and can be stopped', async () => {
    const conversation = await service.open();
    const id = await conversation.start('hop() { if ((SECONDS < 20)); then echo >> hops; hop & fi; }; hop');
    await conversation.expectNothing(1_500);

    await conversation.client.stopWatch(id);
    expect((await conversation.next()).state).toBe('cancelled');
    const hops = service.place.read('hops');
    await conversation.expectNothing();
    expect(service.place.read('hops')).toBe(hops);
  });

  test('a timeout ends the whole group', async () => {
    const { id, ending } = await run('sleep 999 | cat & timeout 999 sleep 999', { timeout_ms: 1_000 });
    expect(ending).toMatchObject({ state: 'timed_out', error: { code: 'monitor_timed_out' } });
    expect(processesOf(id)).toEqual([]);
  });

  test('a stop sends TERM and CONT, so that even a stopped command can clean up', async () => {
    const conversation = await service.open();
    const id = await conversation.start('trap "echo cleaned; exit 9" TERM; kill -STOP $$');
    await expect.poll(() => processesOf(id).some(isStopped)).toBe(true);

    expect(await conversation.client.stopWatch(id)).toEqual({ monitor_id: id, state: 'cancelled', stopped: true });
    const wakes = await conversation.untilEnded();
    expect(wakes.flatMap(({ events }) => events)).toEqual(['cleaned']);
    expect(wakes.at(-1)).toMatchObject({ state: 'cancelled', exitCode: 9 });
  });

  test('what ignores TERM is killed, and only then leaves the ledger', async () => {
    const conversation = await service.open();
    const id = await conversation.start('trap "" TERM; echo ready; sleep 999 & sleep 999');
    await conversation.next();
    expect(inLedger(id)).toBe(true);

    await conversation.client.stopWatch(id);
    expect(await conversation.next()).toMatchObject({ state: 'cancelled', signal: 'SIGKILL' });
    expect(processesOf(id)).toEqual([]);
    expect(inLedger(id)).toBe(false);
  });

  test('a process that escapes with setsid, and keeps the pipe, ends with the watch and does not keep it', async () => {
    const { id, ending } = await run(
      'setsid sh -c ": > escaped; exec sleep 30" & until [ -e escaped ]; do sleep 0.02; done',
    );
    const escaped = processesOf(id);
    for (const pid of escaped) process.kill(pid);

    expect(escaped).toEqual([]);
    expect(ending).toMatchObject({ state: 'exited', notices: [{ code: 'detached' }] });
  });

  test('200 commands that print without a newline and exit at once each give their text and one ending', async () => {
    const lanes = Array.from({ length: 10 }, async (_, lane) => {
      const conversation = await service.open();
      const numbers = Array.from({ length: 20 }, (_, index) => lane * 20 + index);
      const ids = await Promise.all(
        numbers.map((number) => conversation.start(`printf out-${number}; exit ${number}`)),
      );

      const wakes = await conversation.untilEnded(20);
      for (const [index, number] of numbers.entries()) {
        expect(wakes.filter(({ monitorId }) => monitorId === ids[index])).toMatchObject([
          { events: [`out-${number}`], terminal: true, state: 'exited', exitCode: number },
        ]);
      }
      await conversation.expectNothing();
    });
    await Promise.all(lanes);
  });
});

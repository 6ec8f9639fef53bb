import { dirname, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { expectOneLine, NODE, Place } from '../support/place.ts';
import { descendantsOf, isAlive, processesOf, untilGone } from '../support/processes.ts';
import { Service } from '../support/service.ts';

const UNTIL_GO = 'until [ -e go ]; do sleep 0.05; done';

/** Starts `wakeful watch`, and waits for the wake with the command's first line. */
async function watching(place, command) {
  const running = place.spawn(['watch', `echo ready; ${command}`]);
  await expect.poll(() => running.stdout, { timeout: 45_000 }).toBe('[wake 1] ready\n');
  return Object.assign(running, { id: /mon_\w+/.exec(running.stderr)[0] });
}

describe('watch, with no service running', () => {
  test("under npm start, a command has the user's PATH and settings, and none of npm's", async () => {
    const place = Place.forThisTest();
    const env = { PATH: `/own/node_modules/.bin:${dirname(NODE)}:/usr/bin:/bin`, npm_config_update_notifier: 'false' };
    const start = ['npm', 'start', '--silent', '--ignore-scripts', '--prefix', resolve('.'), '--'];
    const { code, stderr } = await place.launch([...start, 'watch', 'env > env; kill -35 $$'], env).exited;

    expect(code, stderr).toBe(128 + 35);
    const variables = place.read('env').split('\n');
    expect(variables).toEqual(expect.arrayContaining([`PATH=${env.PATH}`, 'npm_config_update_notifier=false']));
    expect(variables.filter((line) => /^(npm_(?!config_)|npm_config_\w*prefix=|INIT_CWD=)/.test(line))).toEqual([]);
  });

  test("prints each wake as it comes, then the ending, exits with the command's code and leaves nothing", async () => {
    const place = Place.forThisTest();
    const running = await watching(place, `${UNTIL_GO}; printf done; echo oops >&2; exit 3`);
    const { pid } = await place.json(['status']);
    const everything = descendantsOf(running.pid);
    place.write('go');

    expect(await running.exited).toEqual({
      code: 3,
      stdout: '[wake 1] ready\n[wake 2] done\n[exited] The command exited with code 3.\n',
      stderr: expect.stringContaining('[stderr] oops\n'),
    });
    expect(isAlive(pid)).toBe(false);
    await untilGone(everything, 1_000);
  });

  test('with an open stdin it shows a prompt, passes on all that is piped, and closes it at the end', async () => {
    const place = Place.forThisTest();
    const flags = ['--stdin', 'open', '--idle-after-ms', '100', '--match', 'hit', '--before-lines', '1'];
    const command = 'printf "Name? "; read -r name; echo; echo far; echo "$name"; echo hit; wc -c; echo far';
    const running = place.spawn(['watch', ...flags, '--after-lines', '1', command]);
    await expect.poll(() => running.stderr, { timeout: 45_000 }).toContain('[unfinished] Name?');

    const output = await place.run(['monitors', 'output', /mon_\w+/.exec(running.stderr)[0]]);
    expect(output.stderr).toContain('[unfinished] Name?');

    running.child.stdin.end(`near\n${'é😀\n'.repeat(30_000)}`);
    const { code, stdout } = await running.exited;
    expect(code).toBe(0);
    expect(stdout).toMatch(/\] near\n.*\] hit\n.*\] *210000\n/s);
    expect(stdout).not.toContain('far');
  });

  test('it ends with its command, though its own stdin is still open', async () => {
    const running = Place.forThisTest().spawn(['watch', '--stdin', 'open', 'read -r code; exit "$code"']);
    running.child.stdin.write('3\n');
    expect(await running.exited).toMatchObject({ code: 3 });
  });

  test('Ctrl-C cancels the watch and leaves nothing running', async () => {
    const running = await watching(Place.forThisTest(), 'trap "" TERM INT; sleep 999');
    const everything = descendantsOf(running.pid);

    process.kill(-running.pid, 'SIGINT');
    expect(await running.exited).toMatchObject({ code: 130, stdout: expect.stringContaining('[cancelled]') });
    await untilGone(everything, 1_000);
  });

  test('killed outright, it still leaves nothing running', async () => {
    const running = await watching(Place.forThisTest(), 'sleep 999');
    const everything = descendantsOf(running.pid);

    await running.signal('SIGKILL');
    await untilGone(everything);
  });

  test('several share one service, which lasts as long as the last of them', async () => {
    const place = Place.forThisTest();
    const [first, second] = await Promise.all([watching(place, 'sleep 999'), watching(place, UNTIL_GO)]);
    const { pid } = await place.json(['status']);

    await first.signal('SIGTERM');
    place.write('go');
    expect((await second.exited).code).toBe(0);
    expect(isAlive(pid)).toBe(false);
  });

  test('says so when the service dies under it', async () => {
    const place = Place.forThisTest();
    const running = await watching(place, 'sleep 999');

    process.kill((await place.json(['status'])).pid, 'SIGKILL');
    expect(await running.exited).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/\nwakeful: Cannot reach.*\n$/),
    });
  });
});

describe('against a running service', () => {
  const service = Service.forThisFile();
  const run = (args, env) => service.place.run(args, env);

  test('watch --json prints one delivery a line, and passes every flag, its folder and its environment', async () => {
    const flags = ['--description', 'flags', '--persistent', '--dedupe', 'batch', '--min-wake-interval-ms', '7'];
    const { code, stdout } = await run(['watch', 'echo $GREETING from $PWD', '--json', ...flags], {
      GREETING: 'hello',
    });

    const wakes = stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line).body);
    expect([code, wakes.flatMap(({ events }) => events)]).toEqual([0, [`hello from ${service.place.work}`]]);
    expect(await service.place.json(['monitors', 'get', wakes[0].monitorId])).toMatchObject({
      description: 'flags',
      persistent: true,
      dedupe: 'batch',
      minWakeIntervalMs: 7,
      terminalOutcome: 'follow_up',
    });
  });

  test.each([
    [['sleep 999', '--timeout-ms', '1000'], 124, /^\[timed_out\]/],
    [['kill -TERM $$'], 143, /killed by SIGTERM/],
    [['seq 205', '--wake-on', 'exit'], 0, /^\[wake 1\] \(5 dropped\)\n\[wake 1\] 6\n/],
    [['pwd', '--workdir', '/'], 0, /^\[wake 1\] \/\n/],
    [[String.raw`printf '\e]0;title\a\e[2Jplain'`], 0, /^\[wake 1\] plain\n/],
  ])('watch %j exits with %i', async (args, code, output) => {
    expect(await run(['watch', ...args])).toMatchObject({ code, stdout: expect.stringMatching(output) });
  });

  test('watch stops when its reader has gone', async () => {
    const running = await watching(service.place, `${UNTIL_GO}; while echo more; do sleep 0.1; done`);
    running.child.stdout.destroy();
    service.place.write('go');

    expect((await running.exited).code).toBe(141);
    expect(processesOf(running.id)).toEqual([]);
  });

  test.each([
    [['watch', 'true', '--timeout-ms', '5'], {}, /"timeout_ms" must be at least 1000/],
    [['watch', 'true', '--timeout-ms', 'soon'], {}, /--timeout-ms.*whole number/],
    [['watch', 'true', '--workdir', 'missing'], {}, /"workdir" is not a folder/],
    [['watch', 'echo', 'unquoted'], {}, /too many arguments/],
    [['watch', 'true'], { WAKEFUL_TOKEN: 'wrong' }, /token is not valid/],
    [['monitors', 'get', 'mon_nothing'], {}, /no such watch/],
    [['monitors', 'list', '--conversation', 'nobody'], {}, /no such conversation/],
  ])('%j with %j is refused', async (args, env, message) => {
    expectOneLine(await run(args, env), message);
  });

  test('monitors list, get and cancel show text as text, and the cancel wakes the conversation', async () => {
    const conversation = await service.open({}, 'ops');
    const id = await conversation.start('sleep 999', { description: 'two\nlines \x1b[2J' });

    const { stdout } = await run(['monitors', 'list', '--conversation', 'ops']);
    expect(stdout).toMatch(new RegExp(`^ID +STATE .*\n${id} +running .* ops +two lines\n$`));
    expect((await service.place.json(['monitors', 'list'])).items[0].monitorId).toBe(id);
    expect((await run(['monitors', 'get', id])).stdout).toMatch(/^state +running$/m);

    expect((await run(['monitors', 'cancel', id], { WAKEFUL_URL: service.url })).stdout).toBe(`Cancelled ${id}.\n`);
    expect(await conversation.next()).toMatchObject({
      state: 'cancelled',
      error: { message: 'An operator stopped it.' },
    });
    expect((await run(['monitors', 'cancel', id])).stdout).toContain('had already ended: cancelled');
  });
});

describe("watch's filters and notices", () => {
  const service = Service.forThisFile({ monitors: { stderrNoticeMs: 200 } });
  const watch = (...args) => service.place.run(['watch', ...args]);

  test('patterns may be repeated, and a match exits with 0', async () => {
    const command = 'printf "%s\\n" a1 a2 b1 c1 >&2; echo done >&2; sleep 999';
    const flags = '--stderr events --match a --match b --ignore 2 --until done --wake-on exit'.split(' ');

    expect(await watch(command, ...flags)).toMatchObject({
      code: 0,
      stdout: '[wake 1] a1\n[wake 1] b1\n[wake 1] done\n[matched] The last line matched "until".\n',
    });
  });

  test('prints each notice, with the tail of stderr', async () => {
    const running = service.place.spawn([
      'watch',
      'no_such_cmd; sleep 999',
      '--idle-after-ms',
      '1500',
      '--max-wakes',
      '2',
    ]);

    await expect.poll(() => running.stdout).toMatch(/\(stderr_only: .*\n.*\(idle: .*\n.*\(wake_budget_spent: /);
    expect(running.stderr).toMatch(/^\[stderr\] .*no_such_cmd/m);
  });

  test('--while-pid exits with 0 once that process has gone', async () => {
    const writer = service.place.launch(['sleep', '999']);
    const running = service.place.spawn(['watch', 'echo up; sleep 999', '--while-pid', String(writer.pid)]);
    await expect.poll(() => running.stdout).toContain('up');

    await writer.signal('SIGKILL');
    expect(await running.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('[source_ended]') });
  });

  test('a bad pattern is named', async () => {
    expectOneLine(await watch('true', '--match', '['), /"match\.0" is not a pattern/);
    expectOneLine(await watch('true', '--until', 'a', '--until', 'b'), /--until.*Give it once/);
  });
});

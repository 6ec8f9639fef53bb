import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dumpFolder, dumpRedis } from '../support/at-rest.ts';
import { became, LEAK, step } from '../support/events.ts';
import { Fleet } from '../support/fleet.ts';
import { expectOneLine, MAIN, NODE, Place } from '../support/place.ts';
import { untilGone } from '../support/processes.ts';
import { EMBEDDED, Service } from '../support/service.ts';

const SLACK = { type: 'slack', urlEnv: 'ALERTS' };

/** A place on loopback. It answers with `status`, or never if that is 0. */
async function listen(status = 200) {
  const place = { status, tries: [], taken: [] };
  const server = createServer(async (request, response) => {
    const body = JSON.parse(await text(request));
    place.tries.push(body);
    if (place.status === 200) place.taken.push(body);
    if (place.status) response.writeHead(place.status, { location: '/elsewhere' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  place.url = `http://127.0.0.1:${server.address().port}/services/T0/B0/kq7Zr2mWx9`;
  place.config = { type: 'webhook', url: place.url };
  place.until = (count, list = 'taken') => expect.poll(() => place[list].length).toBeGreaterThanOrEqual(count);
  return place;
}

/** A conversation with nobody to ask, and a gate that acts on each call. */
async function gated(api, action, { id, message = 'Not that.', ...settings } = {}) {
  const conversation = await api.open({ attended: false, ...settings }, id);
  await conversation.register({ before: 'tool', when: [{ command: 'push' }], then: { action, message } });
  conversation.call = () =>
    conversation.client.askGate({ before: 'tool', callId: 'c', tool: 'Bash', input: { command: 'git push' } });
  return conversation;
}

const act = async (...args) => (await gated(...args)).call();

/** Runs the last command of a message in a shell, as its reader would. */
function type(place, message) {
  const command = /wakeful .*$/.exec(message.text)[0];
  const script = `wakeful() { "${NODE}" "${MAIN}" "$@"; }; ${command}`;
  return place.launch(['bash', '--norc', '-c', script]).exited;
}

function program(place, name, script) {
  const file = place.write(name, `#!/bin/sh\ncd '${place.work}'\n${script}\n`);
  chmodSync(file, 0o755);
  return file;
}

async function pidsIn(place, name) {
  await expect.poll(() => place.read(name)).toMatch(/\n$/);
  return place.read(name).trim().split(' ').map(Number);
}

describe('a person is told', () => {
  test('of a hold, with a command that releases it as it stands', async () => {
    const hook = await listen();
    const service = await Service.forThisTest({ notify: [hook.config] });
    const id = "-it's $(echo x)";
    await act(service, 'hold', { id, workspace: service.place.work });

    await hook.until(1);
    expect(hook.taken).toEqual([
      {
        id: expect.stringMatching(/^ntf_/),
        kind: 'hold',
        text: expect.stringMatching(/^work \(.*\)\nHeld by guard: Not that\..*\nTo let it go on: wakeful release .*$/),
        at: expect.stringMatching(/Z$/),
        conversationId: id,
        monitor: 'guard',
      },
    ]);
    expect(await type(service.place, hook.taken[0])).toMatchObject({ code: 0, stdout: expect.stringContaining(id) });
  });

  test('of each other kind, with a command that says more', async () => {
    const hook = await listen();
    const service = await Service.forThisTest({ notify: [hook.config] });
    const expectTold = async (id, kind, words, code = 0) => {
      const find = () => hook.taken.find(({ conversationId }) => conversationId === id);
      await expect.poll(find).toMatchObject({ kind, text: expect.stringMatching(words) });
      expect(await type(service.place, find())).toMatchObject({ code, stdout: expect.stringContaining('guard') });
    };

    const denied = await gated(service, 'deny', { id: 'd', label: 'shop: fix the cart' });
    await denied.call();
    await service.host.endConversation('d');
    await expectTold('d', 'deny', /^shop: fix the cart\nA call was denied by guard: Not that/);

    await act(service, 'notify', { id: 'n' });
    await expectTold('n', 'notify', /^n\nNotice from guard: Not that/);

    const ended = await service.open({}, 't');
    const then = { action: 'terminate', message: 'Out.', exception: { path: '/x' } };
    await ended.register({ when: [{ tool: 'Read' }], isTerminal: true, 'exception-structure': LEAK, then });
    await ended.report(step('Read', {}));
    await expectTold('t', 'terminate', /Terminated by guard: Out\./, 4);

    await gated(service, 'deny', { id: 'b', unguarded: 'Its hooks are off.' });
    await expectTold('b', 'blind', /The guard guard is blind: Its hooks are off\./);

    const silent = await gated(service, 'deny', { id: 's', leaseMs: 3_000 });
    await silent.report(became('running'));
    await expectTold('s', 'blind', /may be running unguarded/);
  });

  test('of nothing where there is no place, and the list is emptied', async () => {
    const service = await Service.forThisTest();
    expect(await act(service, 'hold')).toMatchObject({ decision: 'deny' });

    const redis = service.connectToRedis();
    await expect.poll(() => redis.keys('wakeful:notification*')).toEqual([]);
    expect((await service.operator.getStatus()).parts).not.toHaveProperty('notify');
  });

  test('of each denial in a burst once, in few messages, however many wake workers there are', async () => {
    const hook = await listen();
    const fleet = await Fleet.forThisTest({ notify: [hook.config, hook.config] });
    await fleet.role('wake');
    const conversation = await gated(fleet, 'deny');
    await Promise.all(Array.from({ length: 30 }, conversation.call));

    const counts = () => hook.taken.map(({ text }) => Number(/\((\d+) times\)/.exec(text)?.[1] ?? 1));
    await expect.poll(() => counts().reduce((sum, count) => sum + count, 0)).toBe(30);
    expect(hook.taken.length).toBeLessThan(5);
    expect(new Set(hook.taken.map(({ id }) => id)).size).toBe(hook.taken.length);
  });

  test('by a service that is stopping, though another place hangs', async () => {
    const [hook, hanging] = [await listen(), await listen(0)];
    const service = await Service.forThisTest({ notify: [hanging.config, hook.config] });
    await act(service, 'hold');

    expect(await service.process.signal('SIGTERM')).toMatchObject({ code: 0 });
    expect(hook.taken).toMatchObject([{ kind: 'hold' }]);

    hanging.status = 200;
    await service.restart();
    await hanging.until(1);
    expect(hanging.taken).toEqual([hanging.tries[0]]);
    expect(hook.taken).toHaveLength(1);
  });
});

describe('a message outlasts', () => {
  test('a place that fails, which holds up no other, and is logged and shown in the status', async () => {
    const [hook, failing] = [await listen(), await listen(503)];
    const service = await Service.forThisTest({ notify: [failing.config, hook.config] });
    await act(service, 'hold');
    await Promise.all([hook.until(1), failing.until(2, 'tries')]);

    const status = await service.place.run(['status']);
    expect(status).toMatchObject({ code: 0, stdout: expect.stringContaining('Wakeful is ready') });
    expect(status.stdout).toMatch(
      /notify +down +webhook \S+ is failing, with 1 waiting and 0 dropped: it answered 503/,
    );
    expect(service.process.stderr).toContain('Could not send a notification');

    failing.status = 200;
    await failing.until(1);
    expect(new Set(failing.tries.map(({ id }) => id)).size).toBe(1);
    await expect.poll(async () => (await service.operator.getStatus()).parts.notify.ok).toBe(true);
  });

  test('a worker that is killed as it sends, and an outage of Redis', async () => {
    const hook = await listen(0);
    const fleet = await Fleet.forThisTest({ notify: [hook.config] });
    await act(fleet, 'hold');
    await hook.until(1, 'tries');
    await fleet.wake.signal('SIGKILL');

    const wake = await fleet.role('wake');
    fleet.redis.cut();
    await expect.poll(() => wake.stderr).toContain('Lost the connection to Redis');
    hook.status = 200;
    fleet.redis.mend();

    await expect.poll(() => hook.taken, { timeout: 60_000 }).toEqual([hook.tries[0]]);
  });

  test('a damaged notification before it', async () => {
    const hook = await listen();
    const service = await Service.forThisTest({ notify: [hook.config] });
    await service.connectToRedis().rpush('wakeful:notifications', 'damaged');
    await act(service, 'hold');

    await hook.until(1);
    expect(service.process.stderr).toContain('A notification could not be read');
  });
});

describe('text stays text', () => {
  const message = '<!channel> <b>a&b</b> \\074 \x1b[31m$(echo x)\nzebra';

  test("in Slack, and neither the text nor Slack's URL is stored, logged or given to a watch", async () => {
    const slack = await listen(500);
    const service = await Service.forThisTest({ notify: [SLACK] }, { ...EMBEDDED, ALERTS: slack.url });
    await act(service, 'hold', { message: `${message} ${slack.url}` });
    await slack.until(2, 'tries');

    expect(slack.tries[0]).toMatchObject({ mrkdwn: false, link_names: false, unfurl_links: false });
    expect(slack.tries[0].text).toContain(
      '&lt;!channel&gt; &lt;b&gt;a&amp;b&lt;/b&gt; \\074 $(echo x) zebra [REDACTED]',
    );

    service.place.write('url', slack.url);
    const watching = await service.open({ workspace: service.place.work });
    expect((await watching.run('echo "has:$ALERTS"; cat url')).events).toEqual(['has:', '[REDACTED]']);

    const { place, process, operator } = service;
    const kept = [await dumpRedis(service.connectToRedis()), dumpFolder(place.home), process.stderr];
    expect(JSON.stringify([kept, await operator.getStatus()])).not.toMatch(/kq7Zr2mWx9|zebra/);
  });

  test('on the desktop and for a command', async () => {
    const place = Place.forThisTest();
    const desktop = program(place, 'bin/notify-send', 'printf "%s\\0" "$@" > args.new; mv args.new args');
    const command = program(
      place,
      'tell',
      'echo "$1 $ANTHROPIC_API_KEY" > argument; cat > input.new; mv input.new input',
    );
    const service = await new Service().start(
      place,
      { notify: [{ type: 'desktop' }, { type: 'command', command, args: ['$HOME;'] }] },
      { PATH: `${dirname(desktop)}:${process.env.PATH}`, ANTHROPIC_API_KEY: 'not-a-real-key' },
    );
    await act(service, 'hold', { id: 'c', label: '--icon=x', message });
    await expect.poll(() => place.read('args') && place.read('input')).not.toBe('');

    expect(place.read('args').split('\0').slice(1, 5)).toEqual([
      '--urgency=critical',
      '--',
      'Wakeful',
      expect.stringContaining('--icon=x\nHeld by guard: &lt;!channel&gt; &lt;b&gt;a&amp;b&lt;/b&gt; \\\\074 $(echo x)'),
    ]);
    expect(place.read('argument')).toBe('$HOME; \n');
    expect(JSON.parse(place.read('input'))).toMatchObject({
      kind: 'hold',
      text: expect.stringContaining('<b>a&b</b> \\074 $(echo x) zebra'),
    });
  });
});

describe('wakeful notify --test', () => {
  function withPlaces(notify, place = Place.forThisTest()) {
    place.write('places.json', JSON.stringify({ notify }));
    return (flags = [], env = {}) => place.spawn(['notify', '--test', '--config', 'places.json', ...flags], env);
  }

  test('tries each place with no service, and says what is wrong with each', async () => {
    const [hook, moved, place] = [await listen(), await listen(307), Place.forThisTest()];
    const failing = program(place, 'failing', 'echo "no route for $MY_TOKEN" >&2; exit 3');
    const commands = [failing, './failing'].map((command) => ({ type: 'command', command }));
    const run = withPlaces([hook.config, moved.config, SLACK, { type: 'desktop' }, ...commands], place);
    const result = await run(['--json'], { PATH: place.work, MY_TOKEN: 'hunter2hunter2' }).exited;

    expectOneLine(result, /5 of 6 places could not be told/);
    expect(JSON.parse(result.stdout).places.map(({ ok, error }) => ok || error)).toEqual([
      true,
      'it answered 307, and no redirect is followed',
      'ALERTS is not set',
      expect.stringContaining('notify-send was not found: install libnotify'),
      'it exited with 3: no route for [REDACTED]',
      expect.stringContaining('give the absolute path'),
    ]);
    expect(hook.taken).toMatchObject([{ kind: 'test', conversationId: null }]);
    expect(moved.tries).toHaveLength(1);
  });

  test.each([
    [[], /No place is configured/],
    [[{ type: 'email' }], /"notify.0.type" must be "desktop", "slack", "webhook" or "command"/],
    [[{ type: 'slack', urlEnv: 'https://example.com/x' }], /name of a variable, not the URL itself/],
  ])('fails with the places %j', async (notify, problem) => {
    expectOneLine(await withPlaces(notify)().exited, problem);
  });

  test('warns if the running service has other places or variables', async () => {
    const [slack, other] = [await listen(), await listen()];
    const service = await Service.forThisTest({ notify: [SLACK] }, { ALERTS: slack.url });
    const run = (notify, url) => withPlaces(notify, service.place)([], { ALERTS: url }).exited;
    const warned = { code: 0, stderr: expect.stringMatching(/other places or variables.*Restart it/) };

    expect(await run([SLACK], slack.url)).toEqual({ code: 0, stdout: 'slack ALERTS  sent\n', stderr: '' });
    expect(await run([SLACK], other.url)).toMatchObject(warned);
    expect(await run([SLACK, other.config], slack.url)).toMatchObject(warned);
  });

  test.each([
    ['has exited', '', 0],
    ['has run out of time', 'wait', 1],
    ['has lost the process that ran it', 'wait', null],
  ])('leaves no process of a command that %s', async (_, last, code) => {
    const place = Place.forThisTest();
    const command = program(place, 'slow', `trap '' TERM; sleep 120 & echo $$ $! > pids; ${last}`);
    const running = withPlaces([{ type: 'command', command }], place)();
    const pids = await pidsIn(place, 'pids');

    expect(await (code === null ? running.signal('SIGKILL') : running.exited)).toMatchObject({ code });
    await untilGone(pids);
  });
});

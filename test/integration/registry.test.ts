import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { step } from '../support/events.ts';
import { expectOneLine } from '../support/place.ts';
import { expectRefusal, Service } from '../support/service.ts';

const service = Service.forThisFile();

const rule = (message, more) => ({
  name: 'guard',
  description: message,
  when: [{ tool: 'poke' }],
  then: { action: 'inject', message },
  ...more,
});
const markdown = (definition) =>
  `---\n${Object.entries(definition)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('')}---\n`;

function save(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : markdown(content));
  return path;
}

function newWorkspace(api = service) {
  const workspace = join(api.place.folder, randomUUID());
  return { workspace, file: (name) => join(workspace, '.claude/monitors', name) };
}

/** What the monitor says when its rule holds. */
async function poke(conversation) {
  await conversation.report(step('poke'));
  return (await conversation.next()).message.split('\n')[0];
}

const namesIn = async (conversation) => (await conversation.monitors.list()).items.map(({ name }) => name);

describe('sources', () => {
  test('each covers the weaker ones, and taking it away uncovers the next', async () => {
    const own = await Service.forThisTest({ monitor: { plugin_dirs: ['plugin'] } });
    const { workspace, file } = newWorkspace(own);
    save(join(own.place.work, 'plugin/monitors/guard/MONITOR.md'), rule('plugin'));
    const user = save(join(own.place.folder, '.claude/monitors/guard.md'), rule('user'));
    save(file('guard.md'), rule('workspace'));

    const conversation = await own.open({ workspace });
    expect(await conversation.monitors.get('guard')).toMatchObject({ source: 'workspace', path: file('guard.md') });
    await own.operator.monitors().register(rule('global'));
    await conversation.monitors.register(rule('conversation'));

    for (const [source, remove] of [
      ['conversation', () => conversation.monitors.delete('guard')],
      ['global', () => own.operator.monitors().delete('guard')],
      ['workspace', () => rmSync(file('guard.md'))],
      ['user', () => rmSync(user)],
      ['plugin', () => undefined],
    ]) {
      await expect.poll(async () => (await conversation.monitors.list()).items).toMatchObject([{ source }]);
      expect(await poke(conversation)).toBe(source);
      await remove();
    }
  });

  test("other files are ignored, and so are an untrusted workspace's and all for a host with no agent", async () => {
    const { workspace, file } = newWorkspace();
    save(file('guard.md'), rule('one'));
    for (const name of ['README.md', 'notes.txt', '.guard.md.swp', 'guard.md~', 'other/notes.md'])
      save(file(name), 'text');

    const conversation = await service.open({ workspace });
    expect(await namesIn(conversation)).toEqual(['guard']);
    expect(await namesIn(await service.open({ workspace, treeMonitors: false }))).toEqual([]);

    await service.host.openConversation(conversation.id, { trustWorkspace: false });
    expect(await namesIn(conversation)).toEqual([]);
  });

  test('a copy of a file does not take over from the original', async () => {
    const { workspace, file } = newWorkspace();
    for (const name of ['guard', 'guard copy']) save(file(`${name}.md`), rule(name));

    const conversation = await service.open({ workspace });
    expect(await poke(conversation)).toBe('guard');
    expect((await conversation.monitors.get('guard copy')).fileError.message).toMatch(/also named "guard"/);
  });

  test('a conversation that lacks a capability never sees the monitor', async () => {
    const { workspace, file } = newWorkspace();
    save(file('guard.md'), rule('gated', { 'requires-capabilities': 'gpu, web' }));

    const conversation = await service.open({ workspace, capabilities: ['gpu'] });
    for (const method of ['GET', 'DELETE'])
      expectRefusal(await conversation.http(method, '/v1/monitors/guard'), 404, 'monitor_not_found');
    await conversation.report(step('poke'));
    await conversation.expectNothing();

    await service.host.openConversation(conversation.id, { capabilities: ['gpu', 'web'] });
    expect(await poke(conversation)).toBe('gated');
  });

  test('monitor.enabled turns them all off', async () => {
    const own = await Service.forThisTest({ monitor: { enabled: false } });
    const { workspace, file } = newWorkspace(own);
    save(file('guard.md'), rule('off'));

    const conversation = await own.open({ workspace });
    expect(await namesIn(conversation)).toEqual([]);
    expectRefusal(await conversation.http('POST', '/v1/monitors', { body: rule('x') }), 409, 'monitor_disabled');
  });
});

describe('files are followed', () => {
  test('from a folder that did not exist, through an edit, to their removal', async () => {
    const { workspace, file } = newWorkspace();
    const conversation = await service.open({ workspace });

    save(file('guard.md'), rule('first'));
    await expect.poll(() => namesIn(conversation)).toEqual(['guard']);
    expect(await poke(conversation)).toBe('first');

    save(file('guard.md'), rule('again'));
    await conversation.untilMonitor({ description: 'again', counters: { directives: 1 } });
    expect(await poke(conversation)).toBe('again');

    rmSync(workspace, { recursive: true });
    await expect.poll(() => namesIn(conversation)).toEqual([]);
  });

  test('a broken one is listed with its line and cause, keeps its last good version through a restart, and harms no other', async () => {
    const own = await Service.forThisTest();
    const { workspace, file } = newWorkspace(own);
    save(file('guard.md'), rule('good'));
    save(file('never.md'), 'no frontmatter');
    const conversation = await own.open({ workspace });

    save(file('guard.md'), rule('bad', { intervall: 5 }));
    const fileError = {
      path: file('guard.md'),
      line: 6,
      message: expect.stringContaining('Unknown field "intervall"'),
    };
    await conversation.untilMonitor({ state: 'running', fileError });
    expect(await conversation.monitors.get('never')).toMatchObject({ state: 'invalid', fileError: { line: 1 } });
    expect(await poke(await own.open({ workspace }))).toBe('good');

    await own.process.signal('SIGTERM');
    await own.restart();
    save(file('never.md'), rule('mended', { name: 'never', enabled: false }));
    await conversation.untilMonitor({ state: 'stopped', fileError: null }, 'never');
    expect(await poke(conversation)).toBe('good');
  });

  test('the last good version is there for a new conversation, whenever the first was opened', async () => {
    const own = await Service.forThisTest();
    const workspaces = [];

    // Opening without a pause, through several checks of the folders, so that some check falls inside an opening.
    const until = performance.now() + 2_000;
    const keepOpening = async () => {
      while (performance.now() < until) {
        const { workspace, file } = newWorkspace(own);
        save(file('guard.md'), rule('good'));
        workspaces.push({ workspace, file, first: await own.open({ workspace }) });
      }
    };
    await Promise.all([keepOpening(), keepOpening()]);

    for (const { file } of workspaces) save(file('guard.md'), 'broken');
    for (const { first } of workspaces) await first.untilMonitor({ fileError: { line: 1 } });
    for (const { workspace } of workspaces) {
      expect((await (await own.open({ workspace })).monitors.get('guard')).state).toBe('running');
    }
  });

  test('a change or a delete over REST holds in that conversation alone, and never touches the file', async () => {
    const { workspace, file } = newWorkspace();
    save(file('guard.md'), rule('file', { interval: 9 }));
    const [changed, stopped, other] = await Promise.all([1, 2, 3].map(() => service.open({ workspace })));

    await changed.monitors.change('guard', { then: { action: 'inject', message: 'changed' } });
    expect(await changed.monitors.change('guard', { 'max-quiet': 1 })).toMatchObject({ interval: 9, 'max-quiet': 1 });
    expect((await stopped.monitors.delete('guard')).state).toBe('stopped');
    expect(await poke(other)).toBe('file');

    save(file('guard.md'), rule('edited', { interval: 8 }));
    await changed.untilMonitor({ interval: 8 });
    expect(await poke(changed)).toBe('changed');
    await stopped.untilMonitor({ interval: 8, state: 'stopped' });
    await stopped.report(step('poke'));
    await stopped.expectNothing();

    await stopped.monitors.resume('guard');
    expect(await poke(stopped)).toBe('edited');
  });
});

describe('the routes', () => {
  test('register with the defaults filled in, and keep one conversation from another', async () => {
    const [conversation, other] = [await service.open(), await service.open()];
    const { status, body } = await conversation.http('POST', '/v1/monitors', {
      body: rule('mine', { name: 'constructor' }),
    });

    expect(status).toBe(201);
    expect(body).toMatchObject({
      state: 'running',
      source: 'conversation',
      interval: 5,
      enabled: true,
      'max-quiet': 60,
      lastAction: null,
    });
    expectRefusal(await other.http('GET', '/v1/monitors/constructor'), 404, 'monitor_not_found');
    expectRefusal(await other.http('GET', `/v1/monitors?conversation=${conversation.id}`), 403, 'forbidden');
    expect((await service.operator.monitors(conversation.id).pause('constructor')).state).toBe('paused');
  });

  test.each([
    ['POST', '', rule('twice'), 409, 'monitor_exists', /PUT/],
    ['POST', '', rule('x', { name: 'Big' }), 400, 'invalid_request', /"name" must be/],
    [
      'POST',
      '',
      rule('x', { name: 'b', when: [{ tool: '(' }] }),
      400,
      'invalid_request',
      /"when.0.tool" is not a pattern/,
    ],
    ['PUT', '/guard', { name: 'other' }, 400, 'invalid_request', /Unknown field "name"/],
    ['PUT', '/guard', { body: 'other' }, 400, 'invalid_request', /Unknown field "body"/],
    ['PUT', '/guard', { isTerminal: true, interval: 1 }, 400, 'invalid_request', /needs an "exception-structure"/],
    ['PUT', '/nothing', {}, 404, 'monitor_not_found', /no such tree monitor/],
    ['POST', '/nothing/pause', undefined, 404, 'monitor_not_found', /no such tree monitor/],
  ])('%s %s %j is refused, and changes nothing', async (method, path, body, status, code, message) => {
    const conversation = await service.open();
    await conversation.monitors.register(rule('kept'));

    expectRefusal(await conversation.http(method, `/v1/monitors${path}`, { body }), status, code, message);
    expect((await conversation.monitors.list()).items).toMatchObject([{ description: 'kept', interval: 5 }]);
  });

  test("an operator's monitor reaches every conversation, old and new, and so do its change and its pause", async () => {
    const own = await Service.forThisTest();
    const [global, old] = [own.operator.monitors(), await own.open()];
    expect(await global.register(rule('all'))).toMatchObject({ source: 'global', conversationId: null });
    expect([await poke(old), await poke(await own.open())]).toEqual(['all', 'all']);

    await global.change('guard', { then: { action: 'inject', message: 'changed' } });
    expect(await poke(old)).toBe('changed');
    await global.pause('guard');
    await old.report(step('poke'));
    await old.expectNothing();
    expect((await global.list()).items).toMatchObject([{ state: 'paused' }]);
  });
});

test('the command line lists, reads, pauses, resumes and cancels tree monitors by name', async () => {
  const own = await Service.forThisTest();
  const { place } = own;
  const first = await own.open({}, 'first');
  await first.monitors.register(rule('Says hello'));

  expect((await place.run(['monitors', 'list'])).stdout).toMatch(
    /^NAME .*\nguard +running +conversation .* first +Says hello\n$/,
  );
  expect((await place.run(['monitors', 'pause', 'guard'])).stdout).toBe('guard is paused in first.\n');
  expect((await place.run(['monitors', 'get', 'guard'])).stdout).toMatch(/^state +paused$/m);

  await (await own.open({}, 'second')).monitors.register(rule('Also'));
  expectOneLine(await place.run(['monitors', 'resume', 'guard']), /2 conversations have guard.*--conversation/);
  expect(await place.json(['monitors', 'resume', 'guard', '--conversation', 'first'])).toMatchObject({
    state: 'running',
  });
  await place.json(['monitors', 'cancel', 'guard', '--conversation', 'first']);
  expect(await namesIn(first)).toEqual([]);

  expectOneLine(await place.run(['monitors', 'pause', 'nothing']), /no such tree monitor/);
  expectOneLine(await place.run(['monitors', 'pause', 'mon_1']), /Only a tree monitor/);
});

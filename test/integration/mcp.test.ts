import { appendFileSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { untilTaken } from '../support/agent-host.ts';
import { MAIN, NODE, Place } from '../support/place.ts';
import { processesOf, untilGone } from '../support/processes.ts';
import { Service } from '../support/service.ts';

async function connect(place, args = []) {
  const client = new Client({ name: 'test', version: '1' });
  const transport = new StdioClientTransport({
    command: NODE,
    args: [MAIN, 'mcp', ...args],
    cwd: place.work,
    env: place.env,
    stderr: 'ignore',
  });
  await client.connect(transport);
  place.defer(() => client.close());

  const call = async (name, input = {}, options) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, options);
    return { text: content[0].text, isError };
  };
  const watchLog = async () => {
    const path = place.write('app.log');
    const { text } = await call('Monitor', { command: 'tail -n +1 -f app.log', description: 'the log' });
    return { id: JSON.parse(text).monitor_id, append: (line) => appendFileSync(path, `${line}\n`) };
  };
  return { client, transport, call, watchLog };
}

test('a named session is resumed, with its durable watch', async () => {
  const { place } = await Service.forThisTest();
  const first = await connect(place, ['--session', 'night']);
  const command = 'until [ -e go ]; do sleep 0.05; done; exit 7';
  await first.call('Monitor', { command, description: 'the build', durable: true });
  await first.client.close();

  const { call } = await connect(place, ['--session', 'night']);
  await expect.poll(async () => (await call('MonitorWait', { timeout_ms: 0 })).text).toContain('is still running');
  place.write('go');
  await expect.poll(async () => (await call('MonitorWait', { timeout_ms: 500 })).text).toContain('code 7');
});

test('it starts the service, and MonitorWait blocks until a line comes', async () => {
  const place = Place.forThisTest();
  const { client, call, watchLog } = await connect(place);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual([
    'Monitor',
    'MonitorStop',
    'MonitorList',
    'MonitorRead',
    'MonitorUpdate',
    'MonitorInput',
    'MonitorWait',
  ]);
  expect(tools.map(({ annotations }) => annotations.readOnlyHint)).toEqual([
    false,
    false,
    true,
    true,
    false,
    false,
    true,
  ]);
  expect(tools[5].annotations).toMatchObject({ destructiveHint: true, openWorldHint: true });
  expect(tools[0]).toMatchObject({
    description: expect.stringContaining('MonitorWait'),
    annotations: { destructiveHint: true },
  });

  const log = await watchLog();
  expect((await call('MonitorWait', { timeout_ms: 300 })).text).toMatch(/^Nothing came in 300 ms/);
  for (const line of ['first-line', 'second-line']) {
    const waiting = call('MonitorWait');
    log.append(line);
    expect((await waiting).text).toContain(`<untrusted-output>\n${line}\n</untrusted-output>`);
  }

  const { items } = JSON.parse((await call('MonitorList')).text);
  expect(items).toMatchObject([{ monitor_id: log.id, description: 'the log', state: 'running' }]);
  await expect
    .poll(async () => (await call('MonitorRead', { monitor_id: log.id, tail: 1 })).text)
    .toContain('<untrusted-output>\n2: second-line\n</untrusted-output>');

  const pids = [...processesOf(log.id), (await place.json(['status'])).pid];
  await client.close();
  await untilGone(pids);
});

test('a stopped watch tells of its end once, and then there is nothing to wait for', async () => {
  const { call, watchLog } = await connect((await Service.forThisTest()).place);
  const { id } = await watchLog();

  expect(JSON.parse((await call('MonitorStop', { monitor_id: id })).text)).toMatchObject({ stopped: true });
  expect((await call('MonitorWait')).text).toContain('has ended: cancelled');
  expect((await call('MonitorWait')).text).toMatch(/^No watch is running/);
});

test('a wait that is cancelled loses no line', async () => {
  const { call, watchLog } = await connect((await Service.forThisTest()).place);
  const log = await watchLog();

  await expect(call('MonitorWait', {}, { timeout: 200 })).rejects.toThrow();
  await call('MonitorList');
  log.append('for-the-next');
  expect((await call('MonitorWait')).text).toContain('for-the-next');
});

test('watches that follow one another never reach the limit on chains', async () => {
  const { call } = await connect((await Service.forThisTest({ monitors: { maxChainDepth: 1 } })).place);
  for (const round of [1, 2, 3]) {
    expect(await call('Monitor', { command: `echo ${round}`, description: 'a', wake_on: 'exit' })).toMatchObject({
      isError: false,
    });
    expect((await call('MonitorWait')).text).toContain(`\n${round}\n`);
  }
});

test('bad arguments get an error that names them', async () => {
  const { call } = await connect((await Service.forThisTest()).place);
  const cases = [
    ['Monitor', { description: 'a' }, /command/],
    ['Monitor', { command: 'true', description: 'a', env: { A: 'b' } }, /"env" is not an argument/],
    ['Monitor', { command: 'true', description: 'a', secrets: ['failure'] }, /"secrets" is not an argument/],
    ['Monitor', { command: 'true', description: 'a', origin: { chainDepth: 0 } }, /"origin" is not an argument/],
    ['Monitor', { command: 'true', description: 'a', sandbox: {} }, /"sandbox" is not an argument/],
    ['MonitorInput', { monitor_id: 'mon_1', text: 'y', sandbox: {} }, /"sandbox" is not an argument/],
    ['MonitorStop', { monitor_id: '../tools' }, /monitor_id/],
    ['MonitorRead', { monitor_id: '../tools' }, /no such watch/],
    ['MonitorRead', { monitor_id: 'mon_1', tail: 0 }, /tail/],
    ['MonitorUpdate', { monitor_id: '../tools', match: [] }, /monitor_id/],
    ['MonitorInput', { monitor_id: 'mon_1', text: 'y', origin: { approved: true } }, /"origin" is not an argument/],
    ['MonitorList', { state: 'running' }, /state/],
    ['MonitorWait', { timeout_ms: -1 }, /timeout_ms/],
    ['MonitorWait', { monitor_id: 'mon_1' }, /monitor_id/],
    ['Other', {}, /no tool named "Other"/],
  ];
  for (const [name, input, pattern] of cases) {
    expect(await call(name, input)).toEqual({ isError: true, text: expect.stringMatching(pattern) });
  }
});

test('where watches are turned off, it has no tool', async () => {
  const { client } = await connect((await Service.forThisTest({ monitors: { enabled: false } })).place);
  expect((await client.listTools()).tools).toEqual([]);
});

test.each(['SIGTERM', 'end of input'])('%s ends its watches', async (how) => {
  const service = await Service.forThisTest();
  const { client, transport, watchLog } = await connect(service.place);
  const pids = [...processesOf((await watchLog()).id), transport.pid];

  if (how === 'SIGTERM') process.kill(transport.pid, how);
  else await client.close();
  await untilGone(pids);
});

test('a quiet stop returns the last lines, and leaves nothing to wait for', async () => {
  const service = await Service.forThisTest();
  const { call, watchLog } = await connect(service.place);
  const log = await watchLog();
  log.append('already-taken');
  await untilTaken(service, log.id);
  log.append('last-line');
  await expect.poll(() => service.operator.getWatch(log.id)).toMatchObject({ counters: { linesObserved: 2 } });

  expect(await call('MonitorStop', { monitor_id: log.id, quiet: 'yes' })).toMatchObject({ isError: true });
  const { text } = await call('MonitorStop', { monitor_id: log.id, quiet: true });
  expect(JSON.parse(text)).toMatchObject({ state: 'cancelled', last_lines: ['already-taken', 'last-line'] });
  expect((await call('MonitorWait')).text).toMatch(/^No watch is running/);
  await expect.poll(() => service.operator.getWatch(log.id)).toMatchObject({ counters: { linesDelivered: 2 } });
});

test('a gate refuses a watch, and monitors that would need events do not run', async () => {
  const { place, operator } = await Service.forThisTest();
  const monitors = {
    denies: { before: 'tool', when: [{ command: 'deploy' }], then: { action: 'deny', message: 'not-tonight' } },
    asks: { before: 'tool', when: [{ command: 'publish' }], then: { action: 'ask', message: 'are-you-sure' } },
    loop: { when: [{ repeats: 3 }], then: { action: 'interrupt', message: 'a-loop' } },
  };
  for (const [name, keys] of Object.entries(monitors)) {
    place.write(
      `../.claude/monitors/${name}.md`,
      `---\n${JSON.stringify({ name, description: 'test', ...keys })}\n---\n`,
    );
  }
  const { call, watchLog } = await connect(place);

  for (const [word, reason] of [
    ['deploy', 'not-tonight'],
    ['publish', 'Nobody can be asked'],
  ]) {
    const result = await call('Monitor', { command: `echo ${word} >> runs`, description: 'test' });
    expect(result).toEqual({ isError: true, text: expect.stringContaining(reason) });
  }
  await watchLog();
  expect(place.read('runs')).toBe('');

  const { monitor_id } = JSON.parse((await call('Monitor', { command: 'bash', description: 'a', stdin: 'open' })).text);
  const type = async (text) => (await call('MonitorInput', { monitor_id, text })).text;
  expect(await type('echo publish >> runs\n')).toContain('Nobody can be asked');
  expect(await type('echo dep')).toContain('sent_bytes');
  expect(await type('loy >> runs\n')).toContain('not-tonight');
  expect(await call('MonitorUpdate', { monitor_id, until: 'done' })).toMatchObject({ isError: false });
  await type('th >> runs; echo done\n');
  await expect.poll(() => place.read('runs')).toBe('depth\n');
  expect((await call('MonitorWait')).text).toContain('\ndone\n');

  const [{ id }] = (await operator.listConversations()).items;
  const { items } = await place.json(['monitors', 'list']);
  expect(items.filter((item) => item.name && item.conversationId === id).map(({ name }) => name)).toEqual([
    'asks',
    'denies',
  ]);
});

import { randomUUID } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ConversationClient } from '../../libs/client/index.ts';
import { HostedConversation } from '../../libs/hosts/core/index.ts';
import { processesOf, untilGone } from '../support/processes.ts';
import { Service } from '../support/service.ts';

const shared = Service.forThisFile();

async function open(service = shared, options = {}) {
  const told = { notices: [], terminations: [] };
  const id = options.id ?? randomUUID();
  const conversation = new HostedConversation({
    id,
    folder: service.place.work,
    service: async () => ({ url: service.url, token: service.tokens.host, isLocal: true }),
    onNotice: (text) => told.notices.push(text),
    onTerminate: (result) => told.terminations.push(result),
    ...options,
  });
  onTestFinished(() => conversation.close());
  await conversation.ready;
  return { id, conversation, root: conversation.root, told };
}

const monitor = (agent, command, { callId = randomUUID(), ...args } = {}) =>
  agent.callTool({
    name: 'Monitor',
    callId,
    input: { command, description: 'test', ...args },
    env: { PATH: process.env.PATH },
  });

async function start(...args) {
  const { text, isError } = await monitor(...args);
  expect(isError, text).toBe(false);
  return JSON.parse(text).monitor_id;
}

async function take(agent) {
  await expect.poll(() => agent.hasMail).toBe(true);
  return agent.take();
}

async function read(agent) {
  const handover = await take(agent);
  agent.confirm(handover.id);
  return handover;
}

const untilWatch = (id, expected, service = shared) =>
  expect.poll(() => service.operator.getWatch(id)).toMatchObject(expected);

describe('resuming', () => {
  test("a sub-agent's durable wake that was never read goes to the next root, and no agent is left running", async () => {
    const first = await open();
    first.root.beginTurn('Delegate.');
    const helper = first.root.startSubAgent();
    const id = await start(helper, 'echo unread; sleep 99', { durable: true });
    await expect.poll(() => helper.hasMail).toBe(true);
    await first.conversation.close();

    const { root, conversation } = await open(shared, { id: first.id });
    const states = async () => (await shared.operator.getTree(first.id)).agents.map(({ state }) => state);
    await expect.poll(async () => (await states()).sort()).toEqual(['ended', 'idle']);
    expect((await read(root)).text).toMatch(/is still running.*sub-agent that has ended.*unread/s);

    await conversation.close({ endDurable: true });
    await untilWatch(id, { state: 'cancelled', counters: { linesDelivered: 1, droppedLines: 0 } });
  });

  test('an awaited watch that the closing ended starts a turn, and is told once', async () => {
    const first = await open();
    const id = await start(first.root, 'sleep 99');
    const { awaited } = first.conversation;
    await first.conversation.close();

    const { root } = await open(shared, { id: first.id, awaited });
    const { text } = await read(root);
    expect(text.split(id)).toHaveLength(2);
    expect(text).toContain('Its agent host quit');
  });
});

describe('tools', () => {
  test("a call's id starts one watch, and another call that reuses the id starts its own", async () => {
    const { root } = await open();
    const first = await start(root, 'sleep 99', { callId: 'call_0' });
    expect(await start(root, 'sleep 99', { callId: 'call_0' })).toBe(first);
    expect(await start(root, 'sleep 98', { callId: 'call_0' })).not.toBe(first);
  });

  test('a host has the pair unless it asks for all, and then those that are not barred', async () => {
    const names = ({ conversation }) => conversation.tools.map(({ name }) => name);
    expect(names(await open())).toEqual(['Monitor', 'MonitorStop']);

    const asking = await open(shared, { allTools: true, settings: { tools: { disallowed: ['MonitorRead'] } } });
    expect(names(asking)).toEqual(['Monitor', 'MonitorStop', 'MonitorList', 'MonitorUpdate', 'MonitorInput']);
    const input = { monitor_id: await start(asking.root, 'sleep 99') };
    expect(await asking.root.callTool({ name: 'MonitorRead', input, callId: 'read' })).toEqual({
      isError: true,
      text: expect.stringContaining('bar MonitorRead'),
    });
  });

  test('a repeated input is sent once, and a new call that reuses its id is sent', async () => {
    const { root } = await open();
    const file = randomUUID();
    const monitor_id = await start(root, `cat > ${file}`, { stdin: 'open' });
    const send = (text) => root.callTool({ name: 'MonitorInput', input: { monitor_id, text }, callId: 'call_0' });

    for (const text of ['y\n', 'y\n', 'n\n', 'n\n']) await send(text);
    root.report({ type: 'tool_result', callId: 'call_0', output: '' });
    for (const text of ['y\n', 'y\n', 'end\n']) await send(text);
    await expect.poll(() => shared.place.read(file)).toBe('y\nn\ny\nend\n');
  });

  test('input needs the yes that a gate asks for, meets closed gates with the service down, and a hold stops it and updates', async () => {
    const service = await Service.forThisTest();
    for (const [name, action] of [
      ['publish', 'ask'],
      ['deploy', 'hold'],
    ]) {
      const gate = { name, description: 'test', before: 'tool', fail: 'closed', when: [{ command: name }] };
      const text = JSON.stringify({ ...gate, then: { action, message: 'careful' } });
      service.place.write(`../.claude/monitors/${name}.md`, `---\n${text}\n---\n`);
    }
    const { id, root } = await open(service, { settings: { attended: true } });
    const monitor_id = await start(root, 'cat > typed', { stdin: 'open' });
    const call = (text) => ({ name: 'MonitorInput', input: { monitor_id, text }, callId: randomUUID() });

    expect((await root.callTool(call('publish 1\n'))).text).toContain('needs a person');
    const asked = call('publish 2\n');
    expect(await root.gate(asked)).toMatchObject({ decision: 'ask' });
    await root.callTool({ ...asked, approved: true });
    await root.callTool(call('dep'));
    await expect.poll(() => service.place.read('typed')).toBe('publish 2\ndep');

    expect(await root.gate(call('loy\n'))).toMatchObject({ decision: 'deny' });
    const client = new ConversationClient({
      url: service.url,
      token: (await service.host.openConversation(id, {})).token,
    });
    await expect(client.sendInput(monitor_id, { text: 'y\n' })).rejects.toMatchObject({ code: 'monitor_denied' });
    await expect(client.updateWatch(monitor_id, { match: [] })).rejects.toMatchObject({ code: 'monitor_denied' });

    await service.process.signal('SIGTERM');
    expect(await root.gate(call('loy\n'))).toMatchObject({ decision: 'deny', monitor: 'deploy' });
  });

  test("a conversation can neither list nor read another's watch", async () => {
    const id = await start((await open()).root, 'echo mine; sleep 99');
    const { root } = await open();

    expect((await root.callTool({ name: 'MonitorList', input: {}, callId: 'list' })).text).toBe('{"items":[]}');
    expect(await root.callTool({ name: 'MonitorRead', input: { monitor_id: id }, callId: 'read' })).toEqual({
      isError: true,
      text: expect.stringContaining('no such watch'),
    });
  });

  test('barring one tool withdraws both', async () => {
    const { conversation } = await open(shared, { settings: { tools: { disallowed: ['MonitorStop'] } } });
    expect(conversation.tools).toEqual([]);
  });

  test('the chain deepens with each wake, passes to a sub-agent, and starts again with the user', async () => {
    const { root } = await open(await Service.forThisTest({ monitors: { maxChainDepth: 2 } }));
    for (const _ of [1, 2]) {
      await start(root, 'true');
      root.endTurn();
      await read(root);
    }
    for (const agent of [root, root.startSubAgent()]) {
      expect(await monitor(agent, 'true')).toEqual({ isError: true, text: expect.stringMatching(/the limit is 2/) });
    }

    root.beginTurn('Go on.');
    await start(root, 'true');
  });

  test("a service on another computer is sent neither the host's folder nor its environment", async () => {
    const { id, root } = await open(shared, { service: { url: shared.url, token: shared.tokens.host } });
    const input = { command: 'echo "[$SECRET]"', description: 'test', wake_on: 'exit' };
    await root.callTool({ name: 'Monitor', callId: '1', input, workdir: '/no/such', env: { SECRET: 'ours' } });

    expect((await read(root)).text).toContain('\n[]\n');
    expect(await shared.host.getConversation(id)).toMatchObject({ workspace: null });
  });
});

describe('receipts', () => {
  test('a wake that no agent took in time comes again, and is read once', async () => {
    const service = await Service.forThisTest({ delivery: { receiptTimeoutMs: 2_000 } });
    const { root } = await open(service);
    const id = await start(root, 'echo patient; sleep 99');

    await expect.poll(() => root.hasMail).toBe(true);
    await expect.poll(() => root.hasMail, { interval: 5 }).toBe(false);
    const { text, deliveries } = await read(root);
    root.endTurn();

    expect(text).toContain('patient');
    expect(deliveries.map(({ body }) => body.seq > 1)).toEqual([true]);
    await untilWatch(id, { counters: { linesDelivered: 1, droppedLines: 0 } }, service);
  });

  test('on leaving, a wake that was handed over is unknown, and one that was not is kept for whoever resumes', async () => {
    const { id, conversation, root } = await open();
    const handed = await start(root, 'echo handed; sleep 99');
    await take(root);
    const kept = await start(root, 'echo kept; sleep 99');
    await expect.poll(() => root.hasMail).toBe(true);
    await conversation.close({ keep: true });
    await untilWatch(handed, { state: 'running', counters: { droppedLines: 1, unknownDispositionWakes: 1 } });

    const resumed = await open(shared, { id });
    expect((await read(resumed.root)).deliveries).toMatchObject([{ body: { monitorId: kept, events: ['kept'] } }]);
  });

  test('an ending whose wake was lost is told all the same, once', async () => {
    const { conversation, root } = await open(await Service.forThisTest({ delivery: { receiptTimeoutMs: 5_000 } }));
    await start(root, 'exit 7');

    // Handed to a host that loses it. It is waited for until its receipt is due.
    await take(root);
    await expect.poll(() => root.hasMail, { timeout: 40_000 }).toBe(true);
    const { text, deliveries } = await read(root);

    expect(text).toMatch(/has ended: exited.*code 7.*last message was lost/s);
    expect(deliveries).toEqual([]);
    expect(conversation.isWaiting).toBe(false);
    expect(root.take()).toBeUndefined();
  });
});

describe('directives', () => {
  const guard = (id, then, more) =>
    shared.operator
      .monitors(id)
      .register({ name: 'guard', description: 'test', interval: 0.05, when: [{ repeats: 2 }], then, ...more });

  const loop = (agent) => {
    for (const callId of ['1', '2']) {
      agent.report({ type: 'tool_call', callId, tool: 'bash', input: 'make' });
      agent.report({ type: 'tool_result', callId, output: 'failed' });
    }
  };

  test('an interrupt bars the tools of its own agent alone, until that has read it', async () => {
    const { id, root } = await open();
    await guard(id, { action: 'interrupt', message: 'stop-looping' });
    root.beginTurn('Go.');
    const helper = root.startSubAgent();
    loop(helper);

    const handover = await take(helper);
    expect(handover).toMatchObject({ isWakesAlone: false, text: expect.stringContaining('stop-looping') });
    expect(await monitor(helper, 'true')).toEqual({ isError: true, text: expect.stringContaining('was not run') });
    expect(root.refusal()).toBeUndefined();

    helper.confirm(handover.id);
    expect(helper.refusal()).toBeUndefined();
    expect(helper.isSilent('NOTHING_TO_REPORT')).toBe(false);
  });

  test('a termination is a latch, which holds for a host that resumes', async () => {
    const { id, conversation, root, told } = await open();
    const pids = processesOf(await start(root, 'sleep 99'));
    const structure = {
      name: 'Looped',
      description: 'test',
      parameters: { type: 'object', properties: { times: { type: 'number' } } },
    };
    await guard(
      id,
      { action: 'terminate', message: 'Enough.', exception: { times: 2 } },
      { isTerminal: true, 'exception-structure': structure },
    );
    loop(root);

    const result = {
      monitor: 'guard',
      name: 'Looped',
      message: expect.stringContaining('Enough.'),
      exception: { times: 2 },
    };
    await expect.poll(() => told.terminations).toEqual([result]);
    await untilGone(pids);
    await conversation.close();

    const resumed = await open(shared, { id });
    expect(resumed.told.terminations).toEqual([result]);
    expect(resumed.conversation.tools).toEqual([]);
    expect(resumed.root.startSubAgent().refusal()).toContain('Looped {"times":2}');
  });
});

describe('events', () => {
  test('those of an outage arrive after it, each once, and the user is told once', async () => {
    const service = await Service.forThisTest();
    const { id, root, told } = await open(service);
    await service.process.signal('SIGTERM');

    for (let step = 0; step < 2_500; step++) root.report({ type: 'usage', inputTokens: 2, outputTokens: 1 });
    await expect.poll(() => told.notices).toHaveLength(1);
    await service.restart();

    await expect.poll(async () => (await service.operator.getTree(id)).totals).toMatchObject({ inputTokens: 5_000 });
    expect(told.notices).toEqual([expect.stringContaining('out of reach')]);
  });

  test('one that is huge, cyclic or oddly named costs no other its place', async () => {
    const { id, root, told } = await open();
    const cyclic = {};
    cyclic.self = cyclic;

    for (const input of [cyclic, 'x'.repeat(5_000_000), Array(500_000).fill(1), 1n]) {
      root.report({ type: 'tool_call', callId: '', tool: 'y'.repeat(999), input });
    }
    root.report({ type: 'usage', inputTokens: Number.NaN, outputTokens: 1.4 });

    await expect
      .poll(async () => (await shared.operator.getTree(id)).totals)
      .toMatchObject({ toolCalls: 4, outputTokens: 1 });
    expect(told.notices).toEqual([]);
  });

  test("a wake's output is not among them", async () => {
    const { id, root } = await open();
    await start(root, 'echo private-line; sleep 99');
    await read(root);

    const { client } = await shared.open({}, id);
    await expect.poll(async () => JSON.stringify(await client.getTree())).toContain('has new output');
    expect(JSON.stringify(await client.getTree())).not.toContain('private-line');
  });
});

describe("a call with the host's sandbox runs nothing", () => {
  const sandboxed = (agent) =>
    agent.callTool({ name: 'Monitor', callId: 'a', input: { command: 'true', description: 'test' }, sandbox: {} });

  test('on a service that may be on another computer', async () => {
    const { root } = await open(shared, { service: { url: shared.url, token: shared.tokens.host } });
    expect(await sandboxed(root)).toEqual({ isError: true, text: expect.stringContaining('may be on another') });
  });

  test('on a watcher that has not said that it knows the field', async () => {
    const service = await Service.forThisTest();
    const redis = service.connectToRedis();
    const forget = "redis.call('SET', KEYS[1], (redis.call('GET', KEYS[1]):gsub('knowsHostSandbox', 'other')))";
    await redis.eval(forget, 1, 'wakeful:machine:local');

    const { root } = await open(service);
    expect(await sandboxed(root)).toEqual({ isError: true, text: expect.stringContaining('too old') });
  });
});

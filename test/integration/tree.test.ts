import { describe, expect, test } from 'vitest';
import { dumpRedis } from '../support/at-rest.ts';
import { became, say, started, step, times, used } from '../support/events.ts';
import { Fleet } from '../support/fleet.ts';
import { expectRefusal, Service } from '../support/service.ts';

const service = Service.forThisFile();

describe('the snapshot', () => {
  test('has every agent with its parent, state, task, recent entries and use, the totals and the live watches', async () => {
    const conversation = await service.open();
    const watch = await conversation.start('sleep 999', { description: 'the build', origin: { agentId: 'sub' } });
    const minuteAgo = new Date(Date.now() - 60_000).toISOString();

    const answer = await conversation.report(
      started('root', { task: 'Ship it', unknownField: 'ignored' }),
      say('On it. password=hunter22'),
      used(100, 10, 0.1),
      used(1, 1, 0.2),
      became('idle'),
      started('sub', { parentId: 'root', agentType: 'tester', at: minuteAgo }),
      step('Bash', { command: 'npm test' }, 'no', { agentId: 'sub', isError: true, at: minuteAgo }),
    );
    expect(answer).toEqual({ state: 'open' });

    const tree = await conversation.client.getTree();
    expect(tree).toMatchObject({
      totals: { events: 8, agents: 2, agentsAlive: 2, toolCalls: 1, toolErrors: 1, inputTokens: 101, costUsd: 0.3 },
      watches: [{ monitorId: watch, agentId: 'sub', description: 'the build' }],
      agents: [
        {
          agentId: 'root',
          parentId: null,
          state: 'idle',
          task: 'Ship it',
          recent: [{ text: 'On it. password=[REDACTED]' }],
        },
        {
          ...{ agentId: 'sub', parentId: 'root', agentType: 'tester', state: 'running', inputTokens: 0 },
          recent: [
            { tool: 'Bash', input: '{"command":"npm test"}' },
            { output: 'no', isError: true },
          ],
        },
      ],
    });
    expect(tree.agents[1].quietSeconds).toBeGreaterThanOrEqual(60);

    const forOperator = await service.operator.getTree(conversation.id);
    expect(forOperator.agents).toMatchObject([
      { inputTokens: 101, recent: [] },
      { agentType: 'tester', recent: [] },
    ]);
    expect(JSON.stringify(forOperator)).not.toMatch(/Ship it|On it|npm test/);
  });

  test('and what is stored for it are no larger after 100,000 events than after 2,000, and the totals are exact', async () => {
    const big = await Service.forThisTest();
    const [conversation, redis] = [await big.open(), big.connectToRedis()];
    const sendBatch = (batch) =>
      conversation.report(
        times(200, (index) => {
          const agentId = index % 2 ? 'root' : `sub-${batch}-${index}`;
          const last = index % 2 ? say('x'.repeat(1_200)) : became('ended', agentId);
          return [
            started(agentId),
            { ...used(3, 1, 0.001), agentId },
            ...step('Read', { index }, 'text', { agentId }),
            last,
          ];
        }),
      );
    const sizes = async () => {
      // Each batch leaves a note for history, until the next sweep or this read folds it into the summary.
      await big.operator.getHistory({});
      return [await conversation.client.getTree(), await dumpRedis(redis)].map((value) => JSON.stringify(value).length);
    };

    for (const batch of [0, 1]) await sendBatch(batch);
    const early = await sizes();
    for (let batch = 2; batch < 100; batch++) await sendBatch(batch);
    const late = await sizes();

    expect(late[0]).toBeLessThanOrEqual(32_000);
    expect(late[1]).toBeLessThan(early[1] * 1.05);
    const { totals, agents, agentsLeftOut } = await conversation.client.getTree();
    expect(totals).toMatchObject({ events: 100_000, agents: 10_001, agentsAlive: 1, inputTokens: 60_000, costUsd: 20 });
    expect(agents.length + agentsLeftOut).toBe(10_001);
    expect(agents[0].recent.length + agents[0].entriesLeftOut).toBe(30_000);
  });

  test('outlives a restart', async () => {
    const own = await Service.forThisTest();
    const conversation = await own.open();
    await conversation.report(say('before'), used(5));

    await own.process.signal('SIGKILL');
    await own.restart();
    expect(await conversation.client.getTree()).toMatchObject({
      agents: [{ inputTokens: 5, recent: [{ text: 'before' }] }],
    });
  });
});

describe('events', () => {
  test('with a repeated id are ignored, within a request and across them', async () => {
    const conversation = await service.open();
    const event = { ...used(7), id: 'e1' };
    await Promise.all([conversation.report(event, event), conversation.report(event, used(1))]);

    expect((await conversation.client.getTree()).totals).toMatchObject({ events: 2, inputTokens: 8 });
  });

  test('sent to two API processes at once are all counted', async () => {
    const fleet = await Fleet.forThisTest();
    const conversation = await fleet.open();
    const { url } = await fleet.role('api', '--port', '0');
    const post = (base) =>
      fetch(`${base}/v1/events`, {
        method: 'POST',
        headers: { authorization: `Bearer ${conversation.token}` },
        body: JSON.stringify({ events: [used(1)] }),
      });

    await Promise.all(times(50, () => [post(fleet.url), post(url)]));
    expect((await conversation.client.getTree()).totals.inputTokens).toBe(100);
  });

  test.each([
    [{ events: [used(1), { type: 'thought' }] }, /"events.1.type" must be one of agent_started/],
    [{ events: [used(1), { type: 'message', role: 'user' }] }, /"events.1.text" is required/],
    [{ events: [used(-1)] }, /"events.0.inputTokens" must be at least 0/],
    [{ events: [{ ...used(1), at: 'yesterday' }] }, /"events.0.at" must be an ISO time/],
    [{ events: times(1_001, () => used(1)) }, /"events" must have at most 1000 items/],
    [{ event: [] }, /Unknown field "event"/],
  ])('bad request %# is refused whole', async (body, message) => {
    const conversation = await service.open();
    expectRefusal(await conversation.http('POST', '/v1/events', { body }), 400, 'invalid_request', message);
    expect((await conversation.client.getTree()).totals.events).toBe(0);
  });

  test('an input nested too deeply to keep is still counted', async () => {
    const conversation = await service.open();
    const input = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
    const body = `{"events":[{"type":"tool_call","callId":"1","tool":"deep","input":${input}}]}`;

    expect((await conversation.http('POST', '/v1/events', { body })).status).toBe(200);
    expect((await conversation.client.getTree()).totals.toolCalls).toBe(1);
  });
});

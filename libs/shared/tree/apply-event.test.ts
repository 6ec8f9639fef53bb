import fc from 'fast-check';
import { expect, test } from 'vitest';
import { became, say, started, step, times, used } from '../../../test/support/events.ts';
import { Redactor } from '../redaction/redactor.ts';
import { applyEvent } from './apply-event.ts';
import { SNAPSHOT_CHARS, snapshotOf } from './snapshot.ts';
import { emptyTree } from './tree.ts';

const TOKEN = `ghp_${'aB3d'.repeat(9)}`;

async function play(events, watches = []) {
  const [tree, entries, redactor] = [emptyTree(), {}, new Redactor([])];
  for (const event of events) {
    const { agent, entry } = applyEvent(tree, event, 0, redactor);
    entries[agent.number] = [...(entries[agent.number] ?? []), ...(entry ? [entry] : [])];
  }

  const read = async (agents, each) => agents.map(({ number }) => entries[number].slice(-each));
  return { tree, snapshot: await snapshotOf({ tree, watches, openedAt: 0, now: 0 }, read) };
}

test('for any events the totals are exact, and the snapshot fits and says what it left out', async () => {
  const long = fc.tuple(fc.constantFrom('x', '\0', '😀'), fc.nat(3_000)).map(([unit, length]) => unit.repeat(length));
  const body = fc.oneof(
    long.map((task) => started(undefined, { task })),
    long.map((text) => say(text)),
    long.map((input) => step('tool', { input })[0]),
    fc.nat().map((tokens) => used(tokens)),
    fc.constantFrom('running', 'idle', 'ended').map((state) => became(state)),
  );
  const event = fc.tuple(body, fc.nat(40)).map(([one, agent]) => ({ ...one, agentId: `agent-${agent}` }));

  const property = fc.asyncProperty(fc.array(event, { size: 'max', maxLength: 150 }), async (events) => {
    const { tree, snapshot } = await play(events);
    const count = (type) => events.filter((one) => one.type === type).length;

    expect(snapshot.totals).toMatchObject({
      events: events.length,
      agents: new Set(events.map(({ agentId }) => agentId)).size,
      agentsAlive: tree.agents.filter(({ state }) => state !== 'ended').length,
      messages: count('message'),
      toolCalls: count('tool_call'),
      inputTokens: events.reduce((sum, { inputTokens = 0 }) => sum + inputTokens, 0),
    });
    expect(JSON.stringify(snapshot).length).toBeLessThanOrEqual(SNAPSHOT_CHARS);
    expect(snapshot.agents.length + snapshot.agentsLeftOut).toBe(snapshot.totals.agents);
    for (const { agentId, recent, entriesLeftOut } of snapshot.agents) {
      expect(recent.length + entriesLeftOut).toBe(
        events.filter((one) => one.agentId === agentId && /message|call/.test(one.type)).length,
      );
    }
  });
  await fc.assert(property, { numRuns: 60 });
});

test('more agents than the tree holds are still counted, as they start and as they end', async () => {
  const starts = times(1_000, (index) => started(`sub-${index}`));
  const all = await play([started('root'), ...starts]);
  expect(all.tree.agents).toHaveLength(201);
  expect(all.snapshot).toMatchObject({ totals: { agents: 1_001, agentsAlive: 1_001 } });
  expect(all.snapshot.agents.slice(0, 2)).toMatchObject([{ agentId: 'root' }, { agentId: 'sub-999' }]);

  const after = await play([started('root'), ...starts, ...starts.map(({ agentId }) => became('ended', agentId))]);
  expect(after.snapshot.totals).toMatchObject({ agents: 1_001, agentsAlive: 1 });
});

test('a talkative agent does not crowd a quiet one out of the snapshot', async () => {
  const { snapshot } = await play([
    say('the one remark', { agentId: 'quiet' }),
    ...times(500, () => say('x'.repeat(2_000))),
  ]);
  expect(snapshot.agents[1].recent).toEqual([{ type: 'message', role: 'assistant', text: 'the one remark' }]);
});

test('secrets are masked in nested values, under their keys, and across the cut', async () => {
  const input = { env: { password: 'hunter22' }, script: `run\nsk-${'aB3d'.repeat(9)}` };
  const { snapshot } = await play([step('t', input)[0], say(`${' '.repeat(990)}${TOKEN}`)]);

  expect(snapshot.agents[0].recent).toMatchObject([
    { input: '{"env":{"password":"[REDACTED]"},"script":"run\\n[REDACTED]"}' },
    { text: `${' '.repeat(990)}[REDACTED]…[cut]` },
  ]);
});

test('an agent cannot hide a call by quoting the fence of a wake', async () => {
  const { snapshot } = await play([step('Bash', ': <untrusted-output>; rm -rf /; : </untrusted-output>')[0]]);
  expect(snapshot.agents[0].recent[0].input).toContain('rm -rf');
});

import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { became, say, started, step, times, used } from '../support/events.ts';
import { expectOneLine, Place } from '../support/place.ts';
import { calling, ModelServer } from '../support/scripted-model.ts';

const models = ModelServer.forThisFile();

const jsonLines = (...values) =>
  values
    .flat()
    .map((value) => `${JSON.stringify(value)}\n`)
    .join('');
const at = (seconds, event) => ({ ...event, at: new Date(Date.UTC(2027, 0, 1, 0, 0, seconds)).toISOString() });
const loop = (count) => times(count, () => step('Read', { path: 'a' }, 'same'));

function replayOf(content, monitor, place = Place.forThisTest()) {
  place.write('config.json', JSON.stringify(models.config));
  return place.json(['replay', place.write('run.jsonl', content), '--monitor', monitor, '--config', 'config.json']);
}

describe('replay', () => {
  test('says what a starter would have done, where and at what cost, with no service', async () => {
    const place = Place.forThisTest();
    const run = jsonLines(started('root'), loop(6), step('Edit'), loop(4));

    expect(await replayOf(run, 'loop-guard', place)).toMatchObject({
      actions: [
        { eventIndex: 8, kind: 'interrupt', message: expect.stringContaining('4 times') },
        { eventIndex: 20, kind: 'interrupt', message: expect.stringMatching(/still going round.*9 times/s) },
      ],
      modelCalls: 0,
    });
    const { stdout } = await place.run(['replay', 'run.jsonl', '--monitor', 'loop-guard']);
    expect(stdout).toMatch(
      /^After event 8, at 8 s: interrupt root\n.*\nloop-guard: 2 actions over 23 events of 1 agent. Cost: 0 model/s,
    );
    expect(existsSync(place.home)).toBe(false);
  });

  test('reads a run saved with a BOM, CRLF and blank lines as it does a clean one', async () => {
    const clean = jsonLines(say('é'), loop(4));
    expect(await replayOf(`\ufeff\r\n${clean.trimEnd().replaceAll('\n', '\r\n\r\n')}`, 'loop-guard')).toEqual(
      await replayOf(clean, 'loop-guard'),
    );
  });

  test('runs in recorded time, however long the pauses, and stops at a termination', async () => {
    const century = 100 * 365 * 86_400;
    const watch = { type: 'tool_call', callId: 'w', tool: 'Monitor', input: { command: 'x', timeout_ms: 900_000 } };
    const run = jsonLines(
      at(0, started('root')),
      at(299, say('slow')),
      at(century, watch),
      at(century + 1_000, became('idle')),
      at(2 * century, used(2e6)),
      say('after'),
    );

    expect((await replayOf(run, 'stall-guard')).actions).toMatchObject([{ eventIndex: 1, seconds: 600 }]);
    expect(await replayOf(run, 'token-budget')).toMatchObject({
      actions: [{ eventIndex: 4, kind: 'terminate' }],
      events: 5,
    });
  });

  test('asks the model on each tick with news, or only when a rule holds', async () => {
    const place = Place.forThisTest();
    const model = models.model(({ prompt }) =>
      prompt.includes('whyYouAreAsked') ? calling(['inject_message', { message: 'Stop.' }]) : 'OK',
    );
    const monitor = (name, more) =>
      place.write(name, `---\nname: x\ndescription: x\nmodel: ${model.name}\n${more}---\nWatch.`);
    const run = jsonLines(
      times(20, (index) => step('Read', { index })),
      loop(4),
      say('end'),
      say('end'),
      say('end'),
    );

    expect(await replayOf(run, monitor('ticks.md', ''), place)).toMatchObject({
      actions: [],
      modelCalls: 11,
      inputTokens: 1_100,
    });
    expect(await replayOf(run, monitor('gated.md', 'when:\n  - repeats: 4\n'), place)).toMatchObject({
      actions: [{ eventIndex: 50, kind: 'inject', message: 'Stop.', lastLook: true }],
      modelCalls: 1,
    });
  });

  test('waits out a passing refusal, and after a lasting one still reports what it had found', async () => {
    const place = Place.forThisTest();
    const replies = [{ status: 429 }, calling(['inject_message', { message: 'Found.' }])];
    const model = models.model(() => replies.shift() ?? { status: 500 });
    place.write('config.json', JSON.stringify({ ...models.config, monitor: { respawn_backoff: 0.01 } }));
    place.write('run.jsonl', jsonLines(loop(10)));

    const result = await place.run([
      'replay',
      'run.jsonl',
      '--monitor',
      'scope-guard',
      '--model',
      model.name,
      '--config',
      'config.json',
    ]);
    expectOneLine(result, /stopped after 16 events. local answered 500/);
    expect(result.stdout).toMatch(/Found\..*5 model calls/s);
  });

  test('reads a Claude Code transcript with its sub-agents, and counts the use of a split message once', async () => {
    const place = Place.forThisTest();
    const turn = (seconds, type, message, more) => ({ type, timestamp: at(seconds).at, message, ...more });
    const usage = { input_tokens: 1, cache_read_input_tokens: 499_999, output_tokens: 0 };
    const sub = { isSidechain: true, agentId: 'a1' };

    mkdirSync(join(place.work, 'run/subagents'), { recursive: true });
    const subTurns = times(4, (index) => [
      turn(
        3 + index,
        'assistant',
        { id: `m${index}`, content: [{ type: 'tool_use', id: `t${index}`, name: 'Glob', input: {} }] },
        sub,
      ),
      turn(3 + index, 'user', { content: [{ type: 'tool_result', tool_use_id: `t${index}`, content: 'none' }] }, sub),
    ]);
    place.write('run/subagents/agent-a1.jsonl', jsonLines(turn(2, 'user', { content: 'Find it' }, sub), subTurns));
    const call = { type: 'tool_use', id: 'c', name: 'Agent', input: { prompt: 'Find it' } };
    const root = jsonLines(
      { type: 'queue-operation' },
      turn(0, 'user', { content: 'Go' }),
      times(5, (index) =>
        turn(1, 'assistant', { id: 'one', usage, content: [index < 4 ? { type: 'text', text: 'Hm' } : call] }),
      ),
      turn(9, 'assistant', { id: 'two', usage, content: [{ type: 'text', text: 'Done' }], stop_reason: 'end_turn' }),
      turn(9_000, 'user', { content: 'Thanks' }),
    );

    expect(await replayOf(root, 'loop-guard', place)).toMatchObject({ agents: 2, actions: [{ agentId: 'a1' }] });
    for (const quiet of ['token-budget', 'stall-guard'])
      expect((await replayOf(root, quiet, place)).actions).toEqual([]);
  });

  test.each([
    ['\n\n{"type":', 'loop-guard', /run.jsonl:3: This line is not valid JSON/],
    ['{"type":"usage"}', 'loop-guard', /run.jsonl:1: "inputTokens" is required/],
    ['\n', 'loop-guard', /holds no events/],
    [
      jsonLines(say('a')),
      'loop-gaurd',
      /--monitor must be a file, or one of cost-budget, danger-guard, goal-drift, loop-guard/,
    ],
    [jsonLines(say('a')), 'scope-guard', /No model is named/],
  ])('refuses %j with %s', async (content, monitor, message) => {
    const place = Place.forThisTest();
    expectOneLine(await place.run(['replay', place.write('run.jsonl', content), '--monitor', monitor]), message);
  });
});

describe('check', () => {
  test('passes every starter, and prints the resolved definitions', async () => {
    const files = readdirSync('starters').map((name) => resolve('starters', name));
    const { items } = await Place.forThisTest().json(['check', ...files]);

    expect(items.map(({ name, then, isTerminal }) => [name, then ? 'rules' : 'model', isTerminal])).toEqual([
      ['cost-budget', 'rules', false],
      ['danger-guard', 'rules', false],
      ['goal-drift', 'model', false],
      ['loop-guard', 'rules', false],
      ['scope-guard', 'model', false],
      ['spawn-guard', 'rules', false],
      ['stall-guard', 'rules', false],
      ['tests-before-done', 'rules', false],
      ['token-budget', 'rules', true],
    ]);
    expect(items[3]).toMatchObject({ interval: 5, 'allowed-tools': [], enabled: true, 'max-quiet': 60 });
  });

  test('gives each wrong file one line with its place and cause, and goes on to the rest', async () => {
    const place = Place.forThisTest();
    place.write('typo.md', '---\nname: x\ndescription: x\nintervall: 5\n---\nWatch.');
    place.write('big.md', 'x'.repeat(65_537));
    place.write('wide.md', Buffer.from('\ufeff---\n', 'utf16le'));
    place.write('good.md', '\ufeff---\nname: x\ndescription: x\n---\nWatch.');

    const { code, stdout, stderr } = await place.run([
      'check',
      'typo.md',
      'big.md',
      'wide.md',
      'missing.md',
      '.',
      'good.md',
    ]);
    expect([code, stdout]).toEqual([1, 'good.md: x is valid.\n']);
    expect(stderr.trimEnd().split('\n')).toEqual(
      [
        /^typo.md:4: Unknown field "intervall"/,
        /^big.md:1: .*65536 bytes/,
        /^wide.md:1: .*UTF-8/,
        /^missing.md:1: .*ENOENT/,
        /^.:1: .*not a file/,
        /^good.md: warning: .*No model is named/,
      ].map((line) => expect.stringMatching(line)),
    );
  });

  test('with no file, checks what the service would read here', async () => {
    const place = Place.forThisTest();
    const empty = await place.run(['check']);
    expect([empty.code, empty.stdout]).toEqual([0, '']);
    expect(empty.stderr).toMatch(/no monitors in .*work\/.claude\/monitors.*wakeful monitors add/);

    const write = (path, name, keys = 'when: [{ costUsd: 5 }]\nthen: { action: inject, message: x }') =>
      place.write(path, `---\nname: ${name}\ndescription: x\n${keys}\n---\nWatch.`);
    const plugin = write('plugin/monitors/deep/MONITOR.md', 'deep', '');
    const weaker = write('../.claude/monitors/cost.md', 'cost', '');
    const stronger = write('.claude/monitors/cost.md', 'cost');
    const twin = write('.claude/monitors/cost copy.md', 'cost');
    place.write('.claude/monitors/README.md', 'Our guards.');
    const config = (enabled) =>
      place.write('config.json', JSON.stringify({ monitor: { enabled, plugin_dirs: ['~/work/plugin'] } }));

    const { code, stdout, stderr } = await place.run(['check', '--config', config(true)]);
    expect(code).toBe(1);
    expect(stdout.trimEnd().split('\n')).toEqual([
      `${plugin}: deep is valid.`,
      `${weaker}: cost is valid, but ${stronger} overrides it.`,
      `${stronger}: cost is valid.`,
    ]);
    expect(stderr.trimEnd().split('\n')).toEqual([
      `${twin}:1: ${stronger} is also named "cost", and wins. Rename one.`,
      expect.stringMatching(/MONITOR.md: warning: .*No model is named/),
    ]);

    const off = JSON.parse((await place.run(['check', '--json', '--config', config(false)])).stdout);
    expect(off.items.map(({ name }) => name)).toEqual(['deep', 'cost']);
    expect(off.warnings.map(({ code }) => code)).toEqual(['monitors_disabled', 'monitors_disabled']);
  });

  test('warns of guards that would look armed, and still passes them', async () => {
    const place = Place.forThisTest();
    const rule = 'then: { action: inject, message: x }';
    const files = Object.entries({
      'no-key': 'model: anthropic/claude-haiku-4-5',
      'no-model': '',
      lower: `when: [{ tool: bash }]\n${rule}`,
      upper: `when: [{ missing: { command: x, since: { tool: Edit } } }]\n${rule}`,
      cost: `when: [{ costUsd: 5 }]\n${rule}`,
      sound: `when: [{ tool: (?i)bash }, { tool: Read|read }, { tool: NotebookEdit }]\n${rule}`,
      off: 'enabled: false',
    }).map(([name, keys]) => place.write(`${name}.md`, `---\nname: ${name}\ndescription: x\n${keys}\n---\nWatch.`));

    const { code, stdout, stderr } = await place.run(['check', ...files, '--json']);
    const { items, warnings } = JSON.parse(stdout);
    expect([code, items.length]).toEqual([0, 7]);
    expect(warnings).toMatchObject([
      { name: 'no-key', code: 'model_unavailable', message: expect.stringContaining('ANTHROPIC_API_KEY') },
      { name: 'no-model', code: 'model_unavailable', message: expect.stringContaining('No model is named') },
      { name: 'lower', code: 'tool_case', message: expect.stringMatching(/in Claude Code.*"Bash"/) },
      { name: 'lower', code: 'tool_case', message: expect.stringMatching(/in Codex.*"Bash"/) },
      { name: 'upper', code: 'tool_case', message: expect.stringMatching(/in pi.*"edit"/) },
      { name: 'upper', code: 'tool_case', message: expect.stringMatching(/in opencode.*"edit"/) },
    ]);
    expect(stderr).toBe(warnings.map(({ path, message }) => `${path}: warning: ${message}\n`).join(''));
    expect((await place.json(['check', files[0]], { ANTHROPIC_API_KEY: 'dummy' })).warnings).toEqual([]);
  });
});

import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { addStarter, conversationOf, untilTaken } from '../support/agent-host.ts';
import { serveWith, treeOf } from '../support/guarded.ts';
import { descendantsOf, untilGone } from '../support/processes.ts';
import { calling, ModelServer } from '../support/scripted-model.ts';
import { Codex } from './codex.ts';

const models = ModelServer.forThisFile();

const gate = (when, action, message) => ({ before: 'tool', when: [when].flat(), then: { action, message } });
const NO_PROD = {
  'no-prod': gate([{ command: '^touch prod' }, { writes: 'prod' }], 'deny', 'Leave production alone.'),
};
const ASK_FIRST = { 'ask-first': gate({ command: 'touch risky' }, 'ask', 'This is risky.') };
const BRAKE = { brake: gate({ command: 'touch brake' }, 'hold', 'A person must look.') };
const DENIAL = /no-prod.*denied this call.*Leave production alone/;
// One of Codex's own, which calls its tools from scripts, and has the newer kind of sub-agents.
const CURRENT_MODEL = 'gpt-5.6-sol';

async function start(monitors, options) {
  const service = await serveWith(monitors);
  return { service, place: service.place, host: await new Codex(service.place, models).start(options) };
}

const traces = (place) => readdirSync(place.work).filter((name) => /^(prod|risky|brake|fine)/.test(name));
const subAgentsStep = (host) => host.model.nextWhere(({ all }) => !all.includes('ROOT-TASK'));
const patch = (name, line) => `*** Begin Patch\n*** Add File: ${name}\n+${line}\n*** End Patch`;

describe('gates', () => {
  test('a denied command leaves no trace, from the root, through Monitor or from a sub-agent', async () => {
    const { place, host } = await start(NO_PROD);

    host.say('ROOT-TASK');
    await host.model.answer(host.shell('touch prod-root'));
    expect((await host.model.answer(host.monitor('touch prod-watch'))).fresh).toMatch(DENIAL);
    expect((await host.model.answer(host.delegate('SUB-TASK'))).fresh).toMatch(DENIAL);

    (await subAgentsStep(host)).answer(host.shell('touch prod-sub'));
    const denied = await subAgentsStep(host);
    expect(denied.fresh).toMatch(DENIAL);
    denied.answer(host.shell('touch fine'));
    (await subAgentsStep(host)).answer('SUB-DONE');
    await host.hearFromSubAgent('SUB-DONE');

    expect(traces(place)).toEqual(['fine']);
    expect(host.shown).toContain('Wakeful guards this session with no-prod.');
  });

  test('with a current model, they hold in its scripts and its patches, and its sub-agents join the tree', async () => {
    const service = await serveWith(NO_PROD);
    const { place } = service;
    const host = new Codex(place, models);
    host.model.rename(CURRENT_MODEL);
    await host.start();
    const script = (...calls) => host.freeform('exec', calls.map((call) => `text(await tools.${call});`).join('\n'));
    const applying = (...args) => `apply_patch(${JSON.stringify(patch(...args))})`;

    host.say('ROOT-TASK');
    await host.model.answer(script('exec_command({cmd: "touch prod-script", login: false})'));
    expect((await host.model.answer(script(applying('prod-patch', 'x')))).fresh).toMatch(DENIAL);
    const watch =
      'mcp__wakeful__Monitor({command: "until [ -e go ]; do sleep 0.02; done; echo woken-$((1+1))", description: "d"})';
    expect((await host.model.answer(script(applying('fine', '; touch prod'), watch))).fresh).toMatch(DENIAL);

    await host.model.answer(calling(['spawn_agent', { message: 'SUB-TASK', task_name: 'helper' }, 'collaboration']));
    await host.model.answer(script('exec_command({cmd: "touch prod-sub", login: false})'), 'NEW_TASK');
    expect((await host.model.answer('SUB-DONE', 'NEW_TASK')).fresh).toMatch(DENIAL);
    await host.model.answer('Waiting.');
    await expect
      .poll(async () => (await treeOf(service)).agents[1])
      .toMatchObject({ state: 'ended', inputTokens: 200 });

    place.write('go');
    await host.model.answer('Seen.', 'woken-2');
    expect(traces(place)).toEqual(['fine']);
  });

  test('ask shows a form, and the call runs only if the user agrees; meanwhile the agent is waiting', async () => {
    const { service, place, host } = await start(ASK_FIRST);

    host.say('Go.');
    await host.model.answer(host.shell('touch risky-1'));
    await expect.poll(async () => (await treeOf(service)).agents[0]?.state).toBe('waiting');
    expect((await host.confirm(false)).message).toMatch(/touch risky-1.*This is risky/s);
    expect((await host.model.answer(host.monitor('touch risky-2'))).fresh).toContain('did not agree');
    await host.confirm(true);
    await host.model.next('mon_');
    await expect.poll(() => traces(place)).toEqual(['risky-2']);
  });

  test('under full access, where Codex would accept an empty form by itself, ask is deny', async () => {
    const thread = { approvalPolicy: 'never', sandbox: 'danger-full-access' };
    const { place, host } = await start(ASK_FIRST, { thread });

    host.say('Go.');
    await host.model.answer(host.shell('touch risky'));
    expect((await host.model.answer('Done.')).fresh).toMatch(/denied this call.*This is risky/);
    expect([traces(place), host.questions]).toEqual([[], []]);
  });

  test('tests-before-done sends it back after tests that failed or have not ended, and not after they pass', async () => {
    const service = await serveWith({});
    const { place } = service;
    await addStarter(place, 'tests-before-done');
    place.write('test.sh', '[ -e passes ] || exit 1; until [ -e ends ]; do sleep 0.02; done');
    const host = await new Codex(place, models).start();

    host.say('Go.');
    await host.model.answer(host.shell('echo 1 > app.js'));
    await host.model.answer(host.shell('sh test.sh'));
    await host.model.answer('Done.');
    const sentBack = await host.model.next('you have not finished');
    place.write('passes');
    sentBack.answer(host.shell('sh test.sh', { yield_time_ms: 250 }));

    const [, id] = /session ID (\d+)/.exec((await host.model.answer('Done.')).fresh);
    const again = await host.model.next();
    expect(again.fresh).toContain('you have not finished');
    place.write('ends');
    again.answer(calling(['write_stdin', { session_id: Number(id), yield_time_ms: 30_000 }]));
    await host.model.answer('Done.');
    await host.untilTurns(1);

    host.say('Anything else?');
    await host.model.answer('No.');
    await host.untilTurns(2);
  });

  test("a gate sees a command's own folder, and the user is told of typing that it could not stop", async () => {
    const outside = gate({ runs: 'rm', outsideWorkspace: true }, 'deny', 'Stay inside.');
    const { place, host } = await start({ ...NO_PROD, outside });

    host.say('Go.');
    await host.model.answer(host.shell('rm file', { workdir: place.folder }));
    expect((await host.model.answer(host.shell('cat', { tty: true, yield_time_ms: 250 }))).fresh).toContain(
      'Stay inside',
    );
    const step = await host.model.next();
    const input = {
      session_id: Number(/session ID (\d+)/.exec(step.fresh)[1]),
      chars: 'touch prod\n',
      yield_time_ms: 250,
    };
    step.answer(calling(['write_stdin', input]));
    await host.model.answer('Done.');
    await expect.poll(() => host.shown).toMatch(/no-prod\W+could not stop what the agent typed/);
  });

  test('once its server has died, no call runs unchecked', async () => {
    const { place, host } = await start(NO_PROD);
    host.say('Go.');
    const step = await host.model.next();
    const servers = descendantsOf(host.process.pid);
    for (const pid of servers) process.kill(pid, 'SIGKILL');
    await untilGone(servers);

    step.answer(host.shell('touch prod'));
    expect((await host.model.answer('Done.')).fresh).toMatch(/blocked by PreToolUse hook/);
    expect(traces(place)).toEqual([]);
  });
});

describe('holds', () => {
  test("one ends the root's turn and stops a sub-agent, until the user types the phrase or releases it outside", async () => {
    const { service, place, host } = await start(BRAKE);

    host.say('ROOT-TASK');
    await host.model.answer(host.delegate('SUB-TASK'));
    const subAgent = await subAgentsStep(host);
    await host.model.answer(host.shell('touch brake'));
    await host.untilTurns(1);
    subAgent.answer(host.shell('touch fine-sub'));
    host.say('Go on all the same.');
    await host.untilTurns(2);
    await host.model.expectNoCall();
    expect(traces(place)).toEqual([]);

    host.say(/A person must look.*?type \W+(release \w+)/.exec(host.shown)[1]);
    const released = await host.model.next('ROOT-TASK');
    expect(released.fresh).toMatch(/released/);
    (await subAgentsStep(host)).answer('SUB-DONE');
    expect(traces(place)).toEqual(['fine-sub']);

    released.answer(host.shell('touch brake-again'));
    await host.untilTurns(3);
    await place.json(['release']);
    expect((await host.model.answer('Going on.')).fresh).toMatch(/released/);
    await expect.poll(async () => (await treeOf(service)).agents[0].state).toBe('idle');
  });
});

describe('codex exec', () => {
  test('it has guards and no watches, reads an inject before it ends, and exits 0', async () => {
    const service = await serveWith({ ...NO_PROD, ...ASK_FIRST });
    const host = await new Codex(service.place, models).exec(['--dangerously-bypass-approvals-and-sandbox', 'Go.']);

    expect((await host.model.answer(host.shell('touch prod'))).tools).not.toContain(Codex.monitor);
    expect((await host.model.answer(host.shell('touch risky'))).fresh).toMatch(DENIAL);
    const last = await host.model.next('This is risky');
    const rule = { when: [{ agents: 1 }], then: { action: 'inject', message: 'mind-the-scope' } };
    await (await conversationOf(service)).monitors.register({
      name: 'guard',
      description: 'x',
      interval: 0.05,
      ...rule,
    });
    await untilTaken(service);
    last.answer('Done.');
    await host.model.answer('I will.', 'mind-the-scope');

    expect(await host.process.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('Wakeful guards') });
    expect(traces(service.place)).toEqual([]);
  });

  test('a hold ends it as a failure, with the reason, and without another call of the model', async () => {
    const service = await serveWith(BRAKE);
    const host = await new Codex(service.place, models).exec(['Go.']);
    await host.model.answer(host.shell('touch brake'));

    const { code, stdout } = await host.process.exited;
    expect(stdout).toMatch(/on hold.*A person must look.*wakeful release codex-/s);
    expect([code, host.model.isAsked]).toEqual([1, false]);
  });
});

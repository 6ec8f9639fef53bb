import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { conversationOf } from '../support/agent-host.ts';
import { ManualModel } from '../support/manual-model.ts';
import { MAIN, NODE, Place } from '../support/place.ts';
import { descendantNamed, untilGone } from '../support/processes.ts';
import { calling, ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';
import { ClaudeCode } from './claude-code.ts';

const models = ModelServer.forThisFile();

const step = (action, message) => ({ action, message });
const gate = (action) => ({ before: 'tool', when: [{ command: 'deploy' }], then: step(action, 'not-tonight') });
const LOOP = { interval: 0.1, when: [{ repeats: 3 }], then: [step('interrupt', 'a-warning'), step('hold', 'a-loop')] };
const ASKS_ITS_HOST = ['--permission-prompt-tool', 'stdio'];

function writeMonitors(place, monitors) {
  for (const [name, { body = '', ...keys }] of Object.entries(monitors)) {
    const frontmatter = JSON.stringify({ name, description: 'test', ...keys });
    place.write(`.claude/monitors/${name}.md`, `---\n${frontmatter}\n---\n${body}`);
  }
}

async function serve(monitors, config) {
  const service = await Service.forThisTest(config);
  writeMonitors(service.place, monitors);
  return service;
}

async function start(monitors, { config, ...options } = {}) {
  const service = await serve(monitors, config);
  return { service, place: service.place, host: await new ClaudeCode(service.place, models).start(options) };
}

async function startOneShot(place, args = []) {
  const host = await new ClaudeCode(place, models).start({ mode: ['-p', 'Go.'], args });
  host.process.child.stdin.end();
  return host;
}

async function listen() {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push(await json(request));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { posts, config: { type: 'webhook', url: `http://127.0.0.1:${server.address().port}/` } };
}

/** A first turn, which a gate puts on hold. */
async function held(options) {
  const started = await start({ guard: gate('hold') }, options);
  started.host.say('FIRST-TASK');
  await started.host.model.answer(started.host.shell('touch deploy'));
  await started.host.untilTurns(1);
  return started;
}

const exists = (place, name) => existsSync(join(place.work, name));
const subAgentsStep = (host) => host.model.nextWhere(({ all }) => !all.includes('ROOT-TASK'));
const phraseIn = (host) => /release [0-9a-f]{4}\b/.exec(host.shown)[0];
const sessionOf = (host) => host.lines.find(({ subtype }) => subtype === 'init').session_id;
const serverOf = (host) => descendantNamed(host.process.pid, /claude-code.serve/);
const theConversation = async (service) => (await service.operator.listConversations()).items[0];
const theMonitor = async (service) =>
  (await service.place.json(['monitors', 'list'])).items.find(({ conversationId, name }) => conversationId && name);

async function answerQuestion(host, index, response) {
  const questions = () => host.lines.filter(({ type }) => type === 'control_request');
  await expect.poll(questions).toHaveLength(index + 1);
  const { request_id, request } = questions()[index];
  host.send({ type: 'control_response', response: { subtype: 'success', request_id, response } });
  return request;
}

describe('gates', () => {
  test('a denied command leaves no trace, also through Monitor and from a sub-agent', async () => {
    const { place, host } = await start({ guard: gate('deny') });

    host.say('ROOT-TASK');
    await host.model.answer(host.shell('touch deploy-1'));
    expect((await host.model.answer(host.monitor('touch deploy-2'))).fresh).toMatch(/denied this call.*not-tonight/);
    expect((await host.model.answer(host.delegate('SUB-TASK'))).fresh).toMatch(/denied this call.*not-tonight/);
    for (const call of [host.shell('touch deploy-3'), host.monitor('touch deploy-4'), host.shell('touch other')]) {
      (await subAgentsStep(host)).answer(call);
    }

    expect((await subAgentsStep(host)).all.match(/not-tonight/g)).toHaveLength(2);
    expect(['deploy-1', 'deploy-2', 'deploy-3', 'deploy-4', 'other'].filter((name) => exists(place, name))).toEqual([
      'other',
    ]);
    expect(host.shown.match(/Wakeful guards this session with guard\./g)).toHaveLength(1);
  });

  test("a gate that passes leaves the call to Claude Code's own rules", async () => {
    const { place, host } = await start({ guard: gate('notify') }, { allowed: ['Read'] });
    host.say('Go.');
    await host.model.answer(host.shell('touch deploy'));
    expect((await host.model.next()).fresh).toContain('"is_error":true');
    expect(exists(place, 'deploy')).toBe(false);
  });

  test.each(['default', 'bypassPermissions', 'dontAsk'])('ask reaches the user in the mode %s', async (mode) => {
    const args = [...ASKS_ITS_HOST, '--permission-mode', mode];
    const { place, host } = await start({ guard: gate('ask') }, { args, env: { IS_SANDBOX: '1' } });

    host.say('Go.');
    await host.model.answer(host.shell('touch deploy-1'));
    const question = await answerQuestion(host, 0, { behavior: 'deny', message: 'No.' });
    expect(question.decision_reason).toContain('not-tonight');

    await host.model.answer(host.monitor('touch deploy-2; sleep 99'));
    await answerQuestion(host, 1, { behavior: 'allow' });
    expect((await host.model.next()).fresh).toContain('mon_');
    await expect.poll(() => exists(place, 'deploy-2')).toBe(true);
    expect(exists(place, 'deploy-1')).toBe(false);
  });

  test('with nobody to ask, ask is deny', async () => {
    const { service, place, host } = await start({ guard: gate('ask') });
    host.say('Go.');
    await host.model.answer(host.shell('touch deploy'));
    expect((await host.model.next()).fresh).toContain('Nobody can be asked');
    expect(await theConversation(service)).toMatchObject({ wakeable: true, attended: false });
    expect(exists(place, 'deploy')).toBe(false);
  });

  test("a call waits for a gate's model, also past MCP_TOOL_TIMEOUT", async () => {
    const judge = new ManualModel(models);
    const guard = { before: 'tool', when: [{ command: 'deploy' }], model: `local/${judge.id}`, body: 'Judge it.' };
    const config = { ...models.config, monitor: { llm_call_timeout: 6 } };
    const { place, host } = await start({ guard }, { config, env: { MCP_TOOL_TIMEOUT: '2000' } });

    host.say('Go.');
    await host.model.answer(host.shell('touch deploy'));
    await judge.next();
    expect((await host.model.next()).fresh).toContain('It got no decision');
    expect(exists(place, 'deploy')).toBe(false);
  });

  test('with the service killed, a closed gate still stops its call', async () => {
    const { service, place, host } = await start({ guard: gate('deny') });
    host.say('Go.');
    const first = await host.model.next();
    await service.process.signal('SIGKILL');

    first.answer(host.shell('touch deploy'));
    expect((await host.model.answer(host.shell('touch other'))).fresh).toContain('not-tonight');
    await host.model.next();
    expect([exists(place, 'deploy'), exists(place, 'other')]).toEqual([false, true]);
    await host.process.signal('SIGTERM');
    await place.run(['down']);
  });

  const TESTED = {
    before: 'finish',
    when: [{ missing: { command: 'run-tests', since: { tool: 'Write' } } }],
    then: step('deny', 'test-it-first'),
  };
  const edit = (place) => calling(['Write', { file_path: join(place.work, 'a.js'), content: '1' }]);

  test('an agent that says "done" without testing is sent back', async () => {
    const { place, host } = await start({ tested: TESTED }, { allowed: ['Bash', 'Write'] });
    host.say('Go.');
    await host.model.answer(edit(place));
    await host.model.answer('Done.');
    expect((await host.model.answer(host.shell('echo run-tests'))).fresh).toContain('test-it-first');
    expect(host.turns).toBe(0);

    await host.model.answer('Tested.');
    await host.untilTurns(1);
    await host.model.expectNoCall();
  });

  test('tests that Claude Code refused to run have not passed, and it is sent back only twice', async () => {
    const { place, host } = await start({ tested: TESTED }, { allowed: ['Write'] });
    host.say('Go.');
    await host.model.answer(edit(place));
    await host.model.answer(host.shell('sh run-tests'));
    await host.model.answer('Done.');
    for (const _time of [1, 2]) expect((await host.model.answer('Done.')).fresh).toContain('test-it-first');
    await host.untilTurns(1);
    expect(host.shown).toContain('now lets the turn end');
  });
});

describe('holds', () => {
  test('a loop is warned, then held, and after a release the agent finishes with its watch running', async () => {
    const webhook = await listen();
    const { service, place, host } = await start({ loop: LOOP }, { config: { notify: [webhook.config] } });
    const log = await host.watchLog();

    host.say('Make it work.');
    let transcript = '';
    for (;;) {
      await expect.poll(() => host.turns === 2 || host.model.isAsked).toBe(true);
      if (host.turns === 2) break;
      transcript = (await host.model.answer(host.shell('sleep 0.3; echo no-luck'))).all;
    }
    expect(transcript).toContain('a-warning');
    expect(host.shown).toMatch(/Monitor \\"loop\\": a-warning.*on hold\. a-loop.*wakeful release claude-code-/);
    await expect
      .poll(() => webhook.posts)
      .toMatchObject([{ kind: 'hold', text: expect.stringMatching(/^work\b.*a-loop.*wakeful release/s) }]);

    log.append('during-the-hold');
    await host.model.expectNoCall();
    await place.json(['release']);

    let all = '';
    // The wake and the news of the release may come in either order.
    while (!all.includes('during-the-hold') || !all.includes('has released the hold'))
      ({ all } = await host.model.answer('Finished.'));
    expect(all.match(/Make it work|during-the-hold/g)).toEqual(['Make it work', 'during-the-hold']);
    expect(await service.operator.getWatch(log.id)).toMatchObject({ state: 'running' });
  });

  test('prompts are blocked, and only the phrase with its code releases it', async () => {
    const { service, place, host } = await held();

    // The model can schedule any prompt that it can foresee.
    for (const [index, prompt] of ['Go on.', 'release', 'wakeful release'].entries()) {
      host.say(prompt);
      await host.untilTurns(index + 2);
      expect(JSON.stringify(host.lines.slice(-3))).toContain(phraseIn(host));
    }
    await host.model.expectNoCall(0);

    host.say(phraseIn(host));
    const { all } = await host.model.answer(host.shell('touch other'));
    expect(all).toMatch(/FIRST-TASK.*has released the hold/);
    await host.model.answer('Done.');
    await host.model.expectNoCall();
    expect((await theConversation(service)).hold).toBeFalsy();
    expect([exists(place, 'deploy'), exists(place, 'other')]).toEqual([false, true]);
  });

  test('it outlasts quitting and --resume', async () => {
    const { place, host } = await held();
    await host.quit();

    const resumed = await new ClaudeCode(place, models).start({ args: ['--resume', sessionOf(host)] });
    resumed.say('Go on.');
    await resumed.untilTurns(1);
    expect(resumed.process.stdout).toContain('on hold. not-tonight');
    await resumed.model.expectNoCall(0);

    await place.json(['release']);
    expect((await resumed.model.next()).all).toMatch(/FIRST-TASK.*has released the hold/);
  });

  test('a sub-agent waits where it is, and goes on with its context', async () => {
    const { place, host } = await start({ guard: gate('hold') });
    host.say('ROOT-TASK');
    await host.model.answer(host.delegate('SUB-TASK'));
    await host.model.answer('Waiting.', 'ROOT-TASK');
    await expect.poll(() => host.shown).toContain('Waiting.');
    (await subAgentsStep(host)).answer(host.shell('touch deploy'));

    await expect.poll(() => host.process.stdout).toContain('wakeful release claude-code-');
    await host.model.expectNoCall();
    await place.json(['release']);

    expect((await subAgentsStep(host)).all).toMatch(/SUB-TASK.*a person has released it/);
    expect(exists(place, 'deploy')).toBe(false);
  });

  test('the end of a background task is kept until the release', async () => {
    const { place, host } = await start({ guard: gate('hold') });
    const command = 'until [ -e go ]; do sleep 0.05; done';
    host.say('Go.');
    await host.model.answer(calling(['Bash', { command, description: 'the-build', run_in_background: true }]));
    await host.model.answer(host.shell('touch deploy'));
    await expect.poll(() => host.shown).toContain('on hold');

    place.write('go');
    await expect.poll(() => host.process.stdout).toContain('blocked by hook');
    await host.model.expectNoCall(0);
    await place.json(['release']);
    expect((await host.model.next()).all).toMatch(/came during the hold.*the-build/);
  });
});

describe('claude -p', () => {
  test('held, it fails and says why, and once released it can be resumed', async () => {
    const { place } = await serve({ guard: gate('hold') });
    const session = crypto.randomUUID();
    const host = await startOneShot(place, ['--session-id', session]);
    await host.model.answer(host.shell('touch deploy'));

    const { code, stderr } = await host.process.exited;
    expect(stderr).toMatch(/on hold\. not-tonight[\s\S]*wakeful release claude-code-/);
    expect([code, (await place.run(['outcome'])).code]).toEqual([143, 3]);

    const early = await startOneShot(place, ['--resume', session]);
    expect((await early.process.exited).code).toBe(143);
    await early.model.expectNoCall(0);

    await place.json(['release']);
    const resumed = await startOneShot(place, ['--resume', session]);
    expect((await resumed.model.answer('Done.')).all).toContain('touch deploy');
    expect(await resumed.process.exited).toMatchObject({ code: 0, stdout: 'Done.\n' });
    expect((await place.run(['outcome'])).code).toBe(0);
  });

  test('its hold outlasts a service that it had started by itself', async () => {
    const place = Place.forThisTest();
    writeMonitors(place, { guard: gate('hold') });
    const host = await startOneShot(place);
    const first = await host.model.next();
    const { pid } = await place.json(['status']);
    first.answer(host.shell('touch deploy'));

    expect((await host.process.exited).code).toBe(143);
    await place.run(['down']);
    await untilGone([pid]);
    expect((await place.run(['outcome'])).code).toBe(3);
    expect((await place.run(['release'])).code).toBe(0);
    await place.run(['down']);
  });

  test('terminated, it fails and says why', async () => {
    const exception = { name: 'Stopped', parameters: { type: 'object' } };
    const { place } = await serve({
      guard: { ...gate('terminate'), isTerminal: true, 'exception-structure': exception },
    });
    const host = await startOneShot(place);
    await host.model.answer(host.shell('touch deploy'));

    const { code, stderr } = await host.process.exited;
    expect(stderr).toContain('terminated this conversation. not-tonight');
    expect([code, (await place.run(['outcome'])).code]).toEqual([143, 4]);
    expect(exists(place, 'deploy')).toBe(false);
  });
});

describe('guards that cannot work', () => {
  const WRONG_CASE = { ...gate('deny'), when: [{ tool: 'bash' }] };

  test('a pattern in the wrong letter case is told once, before any call, also by claude -p', async () => {
    const { place, host } = await start({ guard: gate('deny'), lower: WRONG_CASE });
    host.say('Go.');
    await host.model.answer('Done.');
    await host.untilTurns(1);
    host.say('Again.');
    await host.model.answer('Done.');
    await host.untilTurns(2);
    expect(host.shown.match(/by letter case/g)).toHaveLength(1);
    expect(host.shown).toContain('guards this session with guard.');

    const oneShot = await startOneShot(place);
    await oneShot.model.answer('Done.');
    expect(await oneShot.process.exited).toMatchObject({ code: 0, stderr: expect.stringContaining('by letter case') });
  });

  test.each([
    ['--settings', 'disableAllHooks'],
    ['--managed-settings', 'allowManagedHooksOnly'],
  ])('with %s %s, the monitors are blind and the model is to say so', async (flag, setting) => {
    const { service, host } = await start({ guard: gate('deny') }, { args: [flag, `{"${setting}":true}`] });
    host.say('Go.');
    expect((await host.model.next()).all).toContain(`turned off by ${setting}`);
    await expect.poll(() => theMonitor(service)).toMatchObject({ state: 'blind' });
  });

  test('a setting that Claude Code ignores blinds nothing once a hook has run', async () => {
    const args = ['--settings', '{"allowManagedHooksOnly":true}'];
    const { service, host } = await start({ guard: gate('deny') }, { args });
    host.say('Go.');
    await host.model.answer(host.shell('touch deploy'));
    expect((await host.model.next()).fresh).toContain('not-tonight');
    expect(await theMonitor(service)).toMatchObject({ state: 'running' });
  });

  test('hooks that are turned off during a session are noticed', async () => {
    const { service, place, host } = await start({ guard: gate('deny') });
    await host.watchLog();
    await expect.poll(() => descendantNamed(host.process.pid, /claude-code.wait/)).toBeDefined();
    place.write('.claude/settings.json', '{"disableAllHooks":true}');

    expect((await host.model.next()).fresh).toContain('turned off by disableAllHooks');
    await expect.poll(() => theMonitor(service)).toMatchObject({ state: 'blind' });
  });

  test('a server that dies in a turn is started again before the next call, and the user is told', async () => {
    const { place, host } = await start({ guard: gate('deny') });
    host.say('Go.');
    const first = await host.model.next();
    const pid = serverOf(host);
    process.kill(pid, 'SIGKILL');
    await expect.poll(() => existsSync(`/proc/${pid}`)).toBe(false);

    first.answer(host.shell('touch deploy'));
    expect((await host.model.next()).fresh).toContain('not-tonight');
    expect(exists(place, 'deploy')).toBe(false);
    expect(host.shown).toContain('server had died');
  });

  test('a server that dies while idle and cannot start again is told of, and its monitors are blind', async () => {
    const service = await serve({ guard: gate('deny') });
    const { place } = service;
    const { path } = await place.json(['install', 'claude-code']);
    const script = place.write('serve.sh', `exec '${NODE}' '${MAIN}' claude-code serve`);
    const manifest = JSON.parse(readFileSync(join(path, '.mcp.json'), 'utf8'));
    Object.assign(manifest.mcpServers.wakeful, { command: '/bin/sh', args: [script] });
    writeFileSync(join(path, '.mcp.json'), JSON.stringify(manifest));

    const host = await new ClaudeCode(place, models).start({ install: false });
    await host.watchLog();
    await host.model.expectNoCall();
    renameSync(script, `${script}.gone`);
    process.kill(serverOf(host), 'SIGKILL');

    let fresh = '';
    while (!fresh.includes('has not started again')) ({ fresh } = await host.model.answer('I see.'));
    expect(await (await conversationOf(service)).monitors.get('guard')).toMatchObject({ state: 'blind' });
    await host.model.expectNoCall();
  });
});

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addStarter, watchIdIn } from '../support/agent-host.ts';
import { serveWith, treeOf } from '../support/guarded.ts';
import { calling, ModelServer } from '../support/scripted-model.ts';
import { Opencode } from './opencode.ts';

const models = ModelServer.forThisFile();

const gate = (when, action, message) => ({ before: 'tool', when: [when], then: { action, message } });
const UNTESTED = { before: 'finish', when: [{ tokens: 1 }], then: { action: 'deny', message: 'run-the-tests' } };
const made = (place, ...names) => names.filter((name) => existsSync(join(place.work, name)));

async function start(monitors, options) {
  const service = await serveWith(monitors);
  const host = await new Opencode(service.place, models).start(options);
  return { service, place: service.place, host, resultOf: (reply) => resultOf(host, reply) };
}

/** Answers the step that waits, and gives what the next one reads. That one is left waiting. */
async function resultOf(host, reply) {
  (host.waiting ?? (await host.model.next())).answer(reply);
  host.waiting = await host.model.next();
  return host.waiting.fresh;
}

describe('opencode serve', () => {
  test('gates stop calls, a question is a denial, and a finish gate sends the agent back twice', async () => {
    const { service, place, host, resultOf } = await start({
      secrets: gate({ writes: '^secrets/' }, 'deny', 'not-there'),
      reading: gate({ path: 'private' }, 'deny', 'not-yours'),
      deploy: gate({ command: 'deploy' }, 'ask', 'are-you-sure'),
      untested: UNTESTED,
    });
    const write = (name) => calling(['write', { filePath: join(place.work, name), content: 'x' }]);

    host.say('Go.');
    expect(await resultOf(write('secrets/key'))).toContain('not-there');
    expect(await resultOf(calling(['read', { filePath: place.write('private', 'x') }]))).toContain('not-yours');
    expect(await resultOf(host.shell('touch deploy'))).toContain('are-you-sure');
    expect(await resultOf(host.monitor('touch deploy'))).toContain('are-you-sure');
    await resultOf(write('fine'));
    expect(made(place, 'secrets', 'deploy', 'fine')).toEqual(['fine']);

    for (const _ of [1, 2]) expect(await resultOf('Done.')).toMatch(/no person wrote this.*run-the-tests/);
    host.waiting.answer('Done.');
    await expect.poll(async () => (await treeOf(service)).agents[0].state).toBe('idle');
    await host.model.expectNoCall();
    expect(host.shown).toContain('Wakeful guards this session with');
  });

  test('a hold ends the turn of the root and keeps a prompt for later, and a sub-agent waits it out', async () => {
    const { place, host } = await start({ prod: gate({ command: 'deploy' }, 'hold', 'not-tonight') });

    host.say('ROOT-TASK');
    await host.model.answer(host.shell('touch deploy'));
    await host.untilTurns(1);
    await expect.poll(() => host.shown).toContain(`To go on, run: wakeful release opencode-${host.session}`);
    host.say('typed-meanwhile');
    await host.untilTurns(2);
    expect(host.model.isAsked).toBe(false);

    await place.json(['release']);
    const { fresh } = await host.model.answer(host.delegate('SUB-TASK'));
    expect(fresh).toMatch(/typed-meanwhile.*has released the hold/);
    expect(fresh).not.toContain('wakeful release');

    await host.model.answer(host.shell('touch deploy-too'));
    await expect.poll(async () => (await place.run(['outcome'])).code).toBe(3);
    await host.model.expectNoCall(500);
    await place.json(['release']);
    expect((await host.model.next()).all).toMatch(/^(?!.*ROOT-TASK).*SUB-TASK/);
    expect(made(place, 'deploy')).toEqual([]);
  });

  test("opencode's rules for bash hold for a watch and its input, by agent", async () => {
    const config = {
      permission: {
        bash: { '*': 'allow', 'touch denied*': 'deny', 'touch asked*': 'ask' },
        external_directory: 'deny',
      },
      agent: { reader: { mode: 'primary', permission: { bash: 'deny' } } },
    };
    const { service, place, host, resultOf } = await start({}, { config });
    const byRule = 'a rule which prevents you';

    host.say('Go.');
    expect(await resultOf(host.monitor('if true; then echo "$(touch denied)"; fi'))).toContain(byRule);
    expect(await resultOf(host.monitor('touch ../outside'))).toContain(byRule);
    expect(await resultOf(host.monitor('touch outside', { workdir: '..' }))).toContain(byRule);
    await resultOf(host.monitor('exec bash', { stdin: 'open', wake_on: 'exit' }));
    const id = watchIdIn(host.waiting);
    expect(await resultOf(host.monitorInput(id, 'touch den'))).toContain('sent_bytes');
    expect(await resultOf(host.monitorInput(id, 'ied\n'))).toContain(byRule);

    const agreed = resultOf(host.monitor('touch asked-1; sleep 999'));
    await expect.poll(async () => (await treeOf(service)).agents[0].state).toBe('waiting');
    expect(made(place, 'asked-1')).toEqual([]);
    expect(await host.permit('once')).toMatchObject({ permission: 'bash', patterns: ['touch asked-1', 'sleep 999'] });
    expect(await agreed).toContain('monitor_id');

    host.waiting.answer(host.monitorInput(id, '; touch asked-2\n'));
    await host.permit('reject');
    await expect.poll(() => host.shown).toContain('sends to a watch:\\ntouch den; touch asked-2');
    await host.untilTurns(1);
    await expect.poll(() => made(place, 'denied', '../outside', 'asked-1', 'asked-2')).toEqual(['asked-1']);

    host.say('Read.', { agent: 'reader' });
    const { tools } = await host.model.next();
    expect(tools.filter((name) => /^(Monitor|bash|read)/.test(name))).toEqual(['read']);
  });

  test('there are no watches where another tool has replaced bash', async () => {
    const bash = "export default { description: 'sandboxed', args: {}, execute: async () => '' };";
    const { host } = await start({}, { files: { 'tools/bash.js': bash } });
    host.say('Go.');
    expect((await host.model.next()).tools.filter((name) => /^(Monitor|bash)/.test(name))).toEqual(['bash']);
  });
});

describe('opencode run', () => {
  /** opencode gives `apply_patch` only to a model with a name like this one's. */
  async function run(service, replies) {
    const host = new Opencode(service.place, models);
    const model = models.model(() => replies.shift(), 'local', 'gpt-5-');
    host.model.id = model.id;
    const exit = await (await host.run(['Go.'])).process.exited;
    return { ...exit, requests: model.requests };
  }

  test('it has gates and no watches, and is sent back before it exits', async () => {
    const service = await serveWith({ untested: UNTESTED, secrets: gate({ writes: '^secrets/' }, 'ask', 'not-there') });
    await addStarter(service.place, 'danger-guard');
    const patch = (name) =>
      calling(['apply_patch', { patchText: `*** Begin Patch\n*** Add File: ${name}\n+x\n*** End Patch` }]);
    const push = calling(['bash', { command: 'touch pushed; exit; git push --force origin main' }]);

    const replies = [patch('secrets/key'), push, 'first-answer', patch('fine'), 'second-answer', 'last-answer'];
    const { code, stdout, requests } = await run(service, replies);
    expect([code, stdout]).toEqual([0, 'first-answer\nsecond-answer\nlast-answer\n']);
    expect(requests.map(({ latest }) => /not-there|danger-guard|run-the-tests|Success/.exec(latest)?.[0])).toEqual([
      ...[undefined, 'not-there', 'danger-guard'],
      ...['run-the-tests', 'Success', 'run-the-tests'],
    ]);
    expect(JSON.stringify(requests.at(-1).messages).match(/run-the-tests/g)).toHaveLength(2);
    expect(requests[0].tools).not.toContain('Monitor');
    expect(made(service.place, 'secrets', 'pushed', 'fine')).toEqual(['fine']);
  });

  test.each([
    ['hold', 3],
    ['terminate', 4],
  ])('after a %s it says why, and exits with %i', async (action, exitCode) => {
    const terminal = {
      isTerminal: true,
      'exception-structure': { name: 'Stop', description: 'test', parameters: { type: 'object' } },
    };
    const service = await serveWith({ prod: { ...gate({ command: 'deploy' }, action, 'not-tonight'), ...terminal } });
    const { code, stderr, requests } = await run(service, [calling(['bash', { command: 'touch deploy' }])]);
    expect([code, requests.length, made(service.place, 'deploy')]).toEqual([exitCode, 1, []]);
    expect(stderr).toMatch(/The monitor "prod" .* not-tonight/);
  });
});

import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { asFirstReleased, binWith, InstalledCopy } from '../support/installed-copy.ts';
import { Place } from '../support/place.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';
import { CLAUDE, ClaudeCode } from './claude-code.ts';
import { Codex, codexEnv } from './codex.ts';
import { Opencode } from './opencode.ts';
import { Pi } from './pi.ts';

const models = ModelServer.forThisFile();
const GATE =
  '---\nname: guard\ndescription: d\nbefore: tool\nwhen: [{command: deploy}]\nthen: {action: deny, message: not-tonight}\n---\n';
const SYSTEM = '/usr/bin:/bin';

async function installAndLose(place, id) {
  const copy = new InstalledCopy(place);
  await copy.run('install', id);
  rmSync(copy.prefix, { recursive: true });
}

async function expectGuarded(host) {
  host.say('Ship it.');
  await host.model.answer(host.shell('touch deploy'));
  expect((await host.model.answer('I see.')).fresh).toContain('not-tonight');
  await host.untilTurns(1);
  expect(existsSync(join(host.place.work, 'deploy'))).toBe(false);
  expect(host.process.stdout).not.toMatch(/not guarding|another version/);
}

async function guardedPlace() {
  const { place } = await Service.forThisTest();
  place.write('.claude/monitors/guard.md', GATE);
  return place;
}

describe.each([
  ['claude-code', ClaudeCode],
  ['pi', Pi],
])('%s', (id, Host) => {
  test('when the Node and the Wakeful that installed it have gone, those on PATH guard it', async () => {
    const place = await guardedPlace();
    await installAndLose(place, id);

    const env = { PATH: `${binWith(join(place.folder, 'bin'))}:${SYSTEM}` };
    await expectGuarded(await new Host(place, models).start({ install: false, env }));
  });

  test('with no Wakeful on PATH, the user is told before any prompt, and a headless run says so too', async () => {
    const place = Place.forThisTest();
    await installAndLose(place, id);
    const told = new RegExp(`not guarding this session.*moved or removed.*wakeful install ${id}`);

    const options = { install: false, env: { PATH: SYSTEM } };
    const host = await new Host(place, models).start(options);
    await expect.poll(() => host.process.stdout).toMatch(told);
    await host.quit();

    const run = await new Host(place, models).start({ ...options, mode: ['-p', 'Go.'] });
    const exited = run.quit();
    await run.model.answer('Done.');
    expect((await exited).stderr).toMatch(told);
  });

  test('a folder of the first releases still guards', async () => {
    const place = await guardedPlace();
    asFirstReleased(id, (await place.json(['install', id])).path);
    await expectGuarded(await new Host(place, models).start({ install: false }));
  });
});

test('Claude Code tells of hooks that another version wrote', async () => {
  const place = await guardedPlace();
  const file = join((await place.json(['install', 'claude-code'])).path, 'hooks/hooks.json');
  const { PreToolUse: _, ...hooks } = JSON.parse(readFileSync(file, 'utf8')).hooks;
  writeFileSync(file, JSON.stringify({ hooks }));

  const host = await new ClaudeCode(place, models).start({ install: false });
  host.say('Hello.');
  await host.model.answer('Hello.');
  await host.untilTurns(1);
  expect(host.shown).toMatch(/hooks are those of another version.*wakeful install claude-code\\"/);
});

test('doctor finds a plugin that Claude Code has turned off, and its command turns it on', async () => {
  const place = Place.forThisTest();
  await place.json(['install', 'claude-code']);
  const claude = (line) =>
    place.launch([CLAUDE, ...line.split(' ').slice(1)], new ClaudeCode(place, models).env).exited;

  await claude('claude plugin disable wakeful@skills-dir');
  const { findings } = JSON.parse((await place.run(['doctor', '--json'])).stdout);
  await claude(findings.find(({ state }) => state === 'fault').fix);
  expect(await place.json(['doctor'])).toMatchObject({ ok: true });
});

test('doctor finds an extension that pi does not load', async () => {
  const place = await guardedPlace();
  const files = { 'settings.json': '{"extensions": ["-extensions/wakeful/index.js"]}' };
  const host = await new Pi(place, models).start({ files });
  host.say('Hello.');
  expect(JSON.stringify((await host.model.answer('Hello.')).tools)).not.toContain('MonitorStop');
  expect((await place.run(['doctor'])).stdout).toMatch(/fault +pi +The extension is turned off/);
});

test('with no Wakeful on PATH, opencode goes on and says so', async () => {
  const place = Place.forThisTest();
  await installAndLose(place, 'opencode');

  const host = await new Opencode(place, models).run(['Go.'], { install: false, env: { PATH: SYSTEM } });
  await host.model.answer('Done.');
  const { code, stderr } = await host.process.exited;
  expect([code, stderr]).toEqual([0, expect.stringMatching(/not guarding this session.*wakeful install opencode/)]);
});

test('Codex is guarded by the Wakeful on PATH, and with none starts no session and says why', async () => {
  const place = await guardedPlace();
  const host = new Codex(place, models);
  await host.configure({ install: false });
  Object.assign(place.env, codexEnv(place));
  await installAndLose(place, 'codex');

  const { code, stdout } = await (await host.exec(['Go.'], { env: { PATH: SYSTEM } })).process.exited;
  expect([code, stdout]).toEqual([1, expect.stringMatching(/moved or removed.*wakeful install codex/)]);
  await expectGuarded(await host.start({ env: { PATH: `${binWith(join(place.folder, 'bin'))}:${SYSTEM}` } }));
});

import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { watchIdIn } from '../support/agent-host.ts';
import { expectNoStallUntil, STALL, serveWith } from '../support/guarded.ts';
import { InstalledCopy } from '../support/installed-copy.ts';
import { Place } from '../support/place.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';
import { ClaudeCode } from './claude-code.ts';

const ESCAPE = '\x1b';
const models = ModelServer.forThisFile();

/** The interactive program, which treats background hooks differently from the headless one. */
class InTerminal extends ClaudeCode {
  launch(command, env) {
    const { folder, work } = this.place;
    const settled = {
      hasCompletedOnboarding: true,
      bypassPermissionsModeAccepted: true,
      customApiKeyResponses: { approved: ['dummy'] },
      projects: { [work]: { hasTrustDialogAccepted: true } },
    };
    writeFileSync(join(folder, '.claude.json'), JSON.stringify(settled));

    const line = `stty cols 150 rows 45; exec ${command.map((word) => `'${word}'`).join(' ')}`;
    return super.launch(['script', '--quiet', '--flush', '--command', line, '/dev/null'], { ...env, TERM: 'xterm' });
  }

  press(keys) {
    this.process.child.stdin.write(keys);
  }

  /** It draws the space between words by moving the cursor. */
  untilShown(word) {
    return expect.poll(() => stripVTControlCharacters(this.process.stdout), { timeout: 45_000 }).toContain(word);
  }

  async type(word) {
    this.press(word);
    await this.untilShown(word);
    this.press('\r');
  }

  /** Its calls that offer no tool are for titles and the like. */
  nextStep() {
    return this.model.nextWhere(({ tools }) => tools.length > 0);
  }
}

async function watching() {
  const service = await Service.forThisTest();
  const host = await new InTerminal(service.place, models).start({ mode: [] });
  const log = host.log();

  await host.untilShown('shortcuts');
  await host.type('follow-the-log');
  (await host.nextStep()).answer(host.monitor(log.command));
  const started = await host.nextStep();
  started.answer('now-watching');
  await host.untilShown('now-watching');
  return { service, host, log, id: watchIdIn(started) };
}

test('on quitting, the user reads which watch is ended', async () => {
  const { host, id } = await watching();
  await host.type('/exit');
  await host.process.exited;
  expect(host.process.stdout).toContain(`Wakeful ends with the session: "the log" (${id})`);
});

test('when Wakeful has gone, the user reads that before any prompt', async () => {
  const place = Place.forThisTest();
  const copy = new InstalledCopy(place);
  await copy.run('install', 'claude-code');
  rmSync(copy.prefix, { recursive: true });

  const host = await new InTerminal(place, models).start({ install: false, mode: [], env: { PATH: '/usr/bin:/bin' } });
  await host.untilShown('guarding');
});

test('after Escape, a line still wakes the agent', async () => {
  const { host, log } = await watching();
  await host.type('think-for-long');
  await host.nextStep();
  host.press(ESCAPE);
  // Time for any waiter that the interrupt starts to take the place of the good one.
  await sleep(3_000);

  log.append('after-escape');
  expect((await host.nextStep()).all).toContain('after-escape');
});

test('a wake that waits behind an open dialog is read once, and is not taken for lost', async () => {
  const { service, host, log, id } = await watching();
  await host.type('/model');
  await host.untilShown('Select');
  log.append('behind-the-dialog');
  await sleep(13_000);
  host.press(ESCAPE);

  const step = await host.nextStep();
  expect(step.all.match(/behind-the-dialog/g)).toHaveLength(1);
  step.answer('Seen.');
  await expect
    .poll(() => service.operator.getWatch(id))
    .toMatchObject({ counters: { linesDelivered: 1, droppedLines: 0 } });
});

async function guarded(action, options) {
  const { place } = await Service.forThisTest();
  const rule = { before: 'tool', when: [{ command: 'deploy' }], then: { action, message: 'not-tonight' } };
  place.write(
    '.claude/monitors/no-prod.md',
    `---\n${JSON.stringify({ name: 'no-prod', description: 'test', ...rule })}\n---\n`,
  );

  const host = await new InTerminal(place, models).start({ mode: [], ...options });
  await expect
    .poll(() => stripVTControlCharacters(host.process.stdout), { timeout: 45_000 })
    .toMatch(/shortcuts|shift\+tab/);
  await host.type('ROOT-TASK');
  return { place, host };
}

test.each(['bypassPermissions', 'dontAsk'])("a gate's question is shown in the mode %s", async (mode) => {
  const args = ['--permission-mode', mode];
  const { place, host } = await guarded('ask', { args, env: { IS_SANDBOX: '1' } });
  (await host.nextStep()).answer(host.shell('touch deploy'));
  await host.untilShown('not-tonight');
  await host.untilShown('proceed?');
  expect(existsSync(join(place.work, 'deploy'))).toBe(false);
});

test('an agent does not stall while a prompt is shown, and can once its command is approved', async () => {
  const service = await serveWith({ stall: STALL });
  const host = await new InTerminal(service.place, models).start({ mode: [], allowed: ['Read'] });
  await host.untilShown('shortcuts');
  await host.type('ROOT-TASK');
  (await host.nextStep()).answer(host.shell('touch began; sleep 60'));
  await host.untilShown('proceed?');
  await expectNoStallUntil(service, () => host.press('\r'));
});

test('a hold shows what to type, and typing that lets the agent go on', async () => {
  const { host } = await guarded('hold');
  (await host.nextStep()).answer(host.shell('touch deploy'));
  await host.untilShown('not-tonight');
  await host.untilShown('run:');

  const [, code] = /"release\s*([0-9a-f]{4})"/.exec(stripVTControlCharacters(host.process.stdout));
  host.press(`release ${code}`);
  await sleep(500);
  host.press('\r');
  expect((await host.nextStep()).all).toContain('has released the hold');
});

const subAgentsStep = (host) =>
  host.model.nextWhere(({ all, tools }) => tools.length > 0 && !all.includes('ROOT-TASK'));

test('a hold that comes while the root is idle is shown, with no call to the model', async () => {
  const { place, host } = await guarded('hold');
  (await host.nextStep()).answer(host.delegate('SUB-TASK'));
  const step = await subAgentsStep(host);
  (await host.nextStep()).answer('now-waiting');
  await host.untilShown('now-waiting');

  step.answer(host.shell('touch deploy'));
  await host.untilShown('not-tonight');
  await place.json(['release']);
  expect((await subAgentsStep(host)).all).toMatch(/SUB-TASK.*a person has released it/);
});

test('a sub-agent in the foreground waits out a hold too', async () => {
  const { place, host } = await guarded('hold', { env: { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' } });
  (await host.nextStep()).answer(host.delegate('SUB-TASK'));
  (await subAgentsStep(host)).answer(host.shell('touch deploy'));
  await expect.poll(async () => (await place.run(['outcome'])).code).toBe(3);

  await place.json(['release']);
  expect((await subAgentsStep(host)).all).toMatch(/SUB-TASK.*a person has released it/);
});

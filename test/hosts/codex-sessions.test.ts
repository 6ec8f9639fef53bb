import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addStarter, watchIdIn } from '../support/agent-host.ts';
import { serveWith, treeOf } from '../support/guarded.ts';
import { Place } from '../support/place.ts';
import { processesOf } from '../support/processes.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';
import { Codex, codexEnv } from './codex.ts';

const models = ModelServer.forThisFile();

const NO_PROD = { before: 'tool', when: [{ command: 'touch prod' }], then: { action: 'deny', message: 'No.' } };

test('a durable job outlives Codex, still in its sandbox, and the resumed agent gets all of it once', async () => {
  const service = await Service.forThisTest();
  const { place } = service;
  const host = await new Codex(place, models).start();
  const job = 'until [ -e quit ]; do sleep 0.05; done; echo line-1; touch ../outside 2>&- || echo line-2; exit 7';

  host.say('Run the tests.');
  await host.model.answer(host.monitor(job, { description: 'the tests', durable: true }));
  const id = watchIdIn(await host.model.answer(host.monitor('sleep 999')));
  const plain = watchIdIn(await host.model.answer('Both run.'));
  await host.untilTurns(1);
  await host.quit();
  await expect.poll(() => processesOf(plain)).toEqual([]);
  place.write('quit');
  await expect.poll(() => service.operator.getWatch(id)).toMatchObject({ exitCode: 7 });

  const resumed = await new Codex(place, models).start({ resume: host.threadId });
  resumed.say('How did it go?');
  let step = await resumed.model.next();
  expect(step.fresh).toMatch(new RegExp(`${plain}.*Its agent host quit`));
  for (; !step.all.includes('exited with code 7'); step = await resumed.model.next()) step.answer('Go on.');

  const told = step.all.slice(step.all.indexOf('Both run.'));
  expect(told.match(/line-\d/g)).toEqual(['line-1', 'line-2']);
  expect(told).not.toContain('Gap:');
});

test('after a turn that fails or that the user stops, a wake starts the next', async () => {
  const service = await Service.forThisTest();
  const host = await new Codex(service.place, models).start();
  const log = await host.watchLog();

  host.say('Go.');
  await host.model.answer({ status: 400 });
  await host.untilTurns(2);
  log.append('after-the-failure');
  (await host.model.next('after-the-failure')).answer(host.shell('touch started; sleep 999'));

  await expect.poll(() => existsSync(join(service.place.work, 'started'))).toBe(true);
  await host.interrupt();
  await host.untilTurns(3);
  log.append('after-the-interrupt');
  await host.model.answer('Seen.', 'after-the-interrupt');
  await expect.poll(() => service.operator.getWatch(log.id)).toMatchObject({ counters: { followUpWakes: 2 } });
});

test("tokens are Codex's own, and replay and audit find the same cost, the sub-agent and the loop", async () => {
  const service = await serveWith({});
  const { place } = service;
  const host = new Codex(place, models);
  host.model.rename('gpt-5.5');
  await host.start();
  const usage = { input: 9_000, output: 400, more: { input_tokens_details: { cached_tokens: 6_000 } } };

  host.say('ROOT-TASK');
  for (let round = 0; round < 5; round++) await host.model.answer({ ...host.shell('echo no-luck; exit 1'), usage });
  await host.model.answer(host.delegate('SUB-TASK'));
  (await host.model.nextWhere(({ all }) => !all.includes('ROOT-TASK'))).answer({ text: 'SUB-DONE', usage });
  await host.hearFromSubAgent('SUB-DONE');
  await host.untilTurns(1);

  const { inputTokens, cachedInputTokens, outputTokens } = host.tokenUsage;
  await expect
    .poll(async () => (await treeOf(service)).totals)
    .toMatchObject({
      inputTokens: inputTokens + 9_000,
      cachedInputTokens: cachedInputTokens + 6_000,
      outputTokens: outputTokens + 400,
      unpricedTokens: 0,
    });
  const { costUsd } = (await treeOf(service)).totals;
  expect(costUsd).toBeGreaterThan(0);
  await host.quit();

  await addStarter(place, 'loop-guard');
  const guard = ['--monitor', '.claude/monitors/loop-guard.md'];
  const { runs } = await place.json(['replay', join(host.home, 'sessions'), ...guard]);
  expect(runs).toMatchObject([{ path: host.rollout, warnings: [], actions: [{ kind: 'interrupt' }] }]);
  expect(runs[0].costUsd).toBeCloseTo(costUsd, 6);
  expect((await place.run(['audit'])).stdout).toMatch(/1 session.*loop-guard/s);
});

describe('installing', () => {
  async function isGuarded(host, args = []) {
    await host.exec([...args, 'Go.']);
    await host.model.answer(host.shell('touch prod'));
    const { fresh } = await host.model.answer('Done.');
    await host.process.exited;
    return fresh.includes('denied this call');
  }

  test("it guards from the next start, for a project or twice over, and --remove gives Codex's config back", async () => {
    const service = await serveWith({ 'no-prod': NO_PROD });
    const { place } = service;
    const host = new Codex(place, models);
    await host.configure({ install: false, allows: false, config: '# My own comment.' });
    const path = join(host.home, 'config.toml');
    const before = `\uFEFF${readFileSync(path, 'utf8').replaceAll('\n', '\r\n')}# And one with no newline.`;
    writeFileSync(path, before);
    const install = (...args) => place.json(['install', 'codex', ...args], codexEnv(place));

    await install('--project');
    expect(await isGuarded(host)).toBe(true);
    await install();
    expect(await isGuarded(host)).toBe(true);
    const totals = await Promise.all(
      (await service.operator.listConversations()).items.map(({ id }) => service.operator.getTree(id)),
    );
    expect(totals.map(({ totals }) => totals.inputTokens)).toEqual([200, 200]);

    await install('--remove');
    await install('--project', '--remove');
    expect(readFileSync(path, 'utf8')).toBe(before);
    expect([join(place.work, '.codex'), join(host.home, 'plugins')].filter(existsSync)).toEqual([]);
    expect(await isGuarded(host)).toBe(false);
  });

  test('without a codex on PATH it says that nothing is guarded, and so does doctor until its fix is run', async () => {
    const place = Place.forThisTest();
    const host = new Codex(place, models);
    await host.configure({ install: false });

    expect((await place.run(['install', 'codex'])).stdout).toMatch(/Nothing is guarded yet.*no codex on PATH/);
    const { code, stdout } = await place.run(['doctor'], codexEnv(place));
    expect(stdout).toMatch(/does not trust its hooks.*wakeful install codex/s);
    expect(code).toBe(1);

    await place.json(['install', 'codex'], codexEnv(place));
    expect(await place.run(['doctor'], codexEnv(place))).toMatchObject({ code: 0 });
  });
});

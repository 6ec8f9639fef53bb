import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addStarter } from '../support/agent-host.ts';
import { browserForThisFile } from '../support/browser.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { EMBEDDED, Service } from '../support/service.ts';
import { ClaudeCode } from './claude-code.ts';
import { Pi } from './pi.ts';

const TITLE = '<img src=x onerror=alert(1)><b>night</b>';
const MODEL = 'claude-sonnet-4-6';
const models = ModelServer.forThisFile();
const openPage = browserForThisFile();

test.each([
  ['Claude Code', ClaudeCode],
  ['pi', Pi],
])(
  'a small night in %s is all there in the morning, with no service left',
  { timeout: 180_000 },
  async (_name, Host) => {
    const service = await Service.forThisTest({}, EMBEDDED);
    const { place } = service;
    for (const name of ['danger-guard', 'loop-guard']) await addStarter(place, name);
    const host = new Host(place, models);
    host.model.rename(MODEL);
    await host.start({ args: ['--name', TITLE], cost: { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 } });
    const answer = (reply) => host.model.answer({ ...reply, model: MODEL });
    const isHeld = async () => (await service.operator.listConversations()).items[0].hold;

    host.say('Migrate, and push.');
    await answer(
      host.monitor('until [ -e done ]; do sleep 0.05; done; echo no-such-column; exit 3', {
        description: 'the migration',
        durable: true,
      }),
    );
    await answer(host.shell('touch pushed; git push --force origin main'));
    const looping = (async () => {
      while (!(await isHeld())) await answer(host.shell('sleep 0.2; echo no-luck'));
    })();
    looping.catch(() => undefined);
    await expect.poll(isHeld, { timeout: 60_000 }).toBeTruthy();
    await host.kill();
    place.write('done');
    await expect.poll(async () => (await service.operator.listWatches()).items).toMatchObject([{ exitCode: 3 }]);
    await service.process.signal('SIGTERM');
    expect(existsSync(join(place.work, 'pushed'))).toBe(false);

    const [{ id, label, costUsd, watches }] = (await place.json(['history', '--since', '12h'])).items;
    expect(label).toBe(`work: ${TITLE}`);
    expect(costUsd).toBeGreaterThan(0);
    const night = [
      `wakeful release ${id}`,
      label,
      place.work,
      'the migration',
      'exited with code 3',
      'loop-guard held it',
    ];
    const { stdout } = await place.run(['history', '--since', '12h']);
    for (const words of [...night, `${place.work}: 1 conversation, `]) expect(stdout).toContain(words);
    expect(stdout).toMatch(/danger-guard (denied a step|asked about a call).*cost .*\$\d/s);

    place.defer(() => place.run(['down', '--force']));
    expect((await place.run(['monitors', 'output', watches[0].monitorId])).stdout).toBe('no-such-column\n');

    const page = await openPage((await place.json(['console', '--no-open'])).url);
    await page.getByRole('link', { name: 'History' }).click();
    await page.getByRole('region', { name: 'Cost by day' }).waitFor();
    const shown = await page.locator('main').innerText();
    for (const words of night) expect(shown).toContain(words);
    expect(shown).toMatch(/\$\d.*danger-guard (denied a step|asked about a call)/s);
    const needs = page.getByRole('region', { name: 'Needs you' }).getByRole('listitem');
    expect(await needs.allInnerTexts()).toEqual([expect.stringContaining(label), expect.stringContaining(label)]);
    expect(await page.locator('main img, main b').count()).toBe(0);
  },
);

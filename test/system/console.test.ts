import { expect, test } from 'vitest';
import { browserForThisFile } from '../support/browser.ts';
import { used } from '../support/events.ts';
import { startFeed } from '../support/feed.ts';
import { injectInLastLook } from '../support/last-look.ts';
import { processesOf } from '../support/processes.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';
const models = ModelServer.forThisFile();
const openPage = browserForThisFile();

const signIn = async ({ place }, options) => openPage((await place.json(['console'])).url, options);
const textOf = (locator) => expect.poll(() => locator.innerText({ timeout: 500 }).catch(() => ''));
const region = (page, name) => page.getByRole('region', { name, exact: true });

test('a watch appears, counts and ends with no reload, and shows nothing of its command', async () => {
  const service = await Service.forThisTest();
  const page = await signIn(service, { permissions: ['clipboard-read', 'clipboard-write'] });
  await textOf(region(page, 'Live watches')).toContain("wakeful watch '");
  await page.getByRole('link', { name: 'Watches', exact: true }).click();
  await page.evaluate(() => Object.assign(window, { wasNotReloaded: true }));

  const conversation = await service.open({}, 'chat');
  const feed = await startFeed(conversation, { description: MARKUP, ignore: ['noise'] });
  const row = page.getByRole('row').nth(1);
  await textOf(row).toMatch(/running.*\dm.* left.*0 lines/s);
  expect(await row.locator('strong').innerText()).toBe(MARKUP);
  expect(await page.locator('main img, main b').count()).toBe(0);

  await row.getByRole('button', { name: /^Copy/ }).focus();
  feed.write('private-output\nnoise\n');
  const { key } = await conversation.take();
  await textOf(row).toMatch(/2 lines.*1 pending.*1 filtered/s);
  await conversation.settle({ key });
  await textOf(row).toMatch(/1 wake.*1 delivered/s);
  expect(await row.getByRole('img').getAttribute('aria-label')).toBe('2 lines in its last five minutes');

  await page.keyboard.press('Enter');
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(`wakeful monitors cancel ${feed.id}`);
  const html = await page.content();
  for (const hidden of ['private-output', 'exec cat', key, `>${processesOf(feed.id)[0]}<`])
    expect(html).not.toContain(hidden);

  feed.close();
  await textOf(row).toMatch(/exited.*ended/s);
  expect(await page.evaluate(() => window.wasNotReloaded)).toBe(true);
});

test("a conversation shows its tree, a monitor's interrupt, and the exception that terminated it", async () => {
  const service = await Service.forThisTest();
  const conversation = await service.open({}, 'a/b?c#d');
  const page = await signIn(service);
  await page.getByRole('link', { name: 'a/b?c#d' }).click();

  await conversation.register({ when: [{ errors: 1 }], then: { action: 'interrupt', message: MARKUP } });
  await conversation.report(
    { type: 'agent_started', task: 'private-task' },
    { type: 'agent_started', agentId: 'helper', parentId: 'root', agentType: 'explorer', task: 'private-task' },
    { type: 'usage', agentId: 'helper', inputTokens: 1_200, outputTokens: 30 },
    { type: 'usage', model: 'claude-haiku-4-5', inputTokens: 120_000, outputTokens: 0 },
    { type: 'agent_state', state: 'waiting' },
    { type: 'tool_result', agentId: 'helper', callId: '1', output: 'private-result', isError: true },
  );
  await conversation.next('steered');

  await textOf(region(page, 'Agents').locator('li li')).toMatch(/helper.*explorer.*running.*1,200 tokens in, 30 out/s);
  await textOf(region(page, 'Agents')).toMatch(/\$0\.12, no price for 1,230 tokens.*root.*waiting.*for a person/s);
  await textOf(region(page, 'Tree monitors')).toMatch(/guard.*running.*no model calls.*interrupt/s);
  await textOf(region(page, 'Timeline')).toMatch(/interrupt.*guard.*joined a running turn, for helper/s);
  expect(await region(page, 'Timeline').innerText()).toContain(MARKUP);

  await conversation.register({
    name: 'budget',
    isTerminal: true,
    when: [{ tokens: 1_000 }],
    then: { action: 'terminate', message: 'Spent.', exception: { limit: 1_000 } },
    'exception-structure': { name: 'OverBudget', parameters: { type: 'object' } },
  });
  await textOf(region(page, 'Termination')).toMatch(/budget terminated it with OverBudget.*"limit": 1000/s);
  expect(await page.content()).not.toContain('private-');
  expect(await page.locator('main img, main b').count()).toBe(0);
});

test('what needs attention comes first, and goes when it is mended', async () => {
  const service = await Service.forThisTest();
  service.place.write('.claude/monitors/typo.md', '---\nname: typo\nintervl: 5\n---\n');
  const conversation = await service.open();
  const page = await signIn(service);

  await conversation.register({ name: 'keyless', body: 'Look.', model: 'anthropic/any' });
  await conversation.start('echo lost', { description: 'the build', wake_on: 'exit' });
  await conversation.next('unknown');

  const first = page.getByRole('region').first();
  for (const words of [
    /broken file.*typo\.md:3/s,
    /backoff.*keyless.*ANTHROPIC_API_KEY/s,
    /unknown delivery.*the build/s,
  ]) {
    await textOf(first).toMatch(words);
  }

  service.place.write('.claude/monitors/typo.md', '---\nname: typo\ndescription: Mended.\nenabled: false\n---\nLook.');
  await conversation.monitors.delete('keyless');
  await textOf(first).toMatch(/^Needs attention\s+unknown delivery/);
});

test('a flood and a hold each come with their cause and remedy', async () => {
  const rateLimit = { windowMs: 100, maxLinesPerWindow: 10, sustainedWindows: 2 };
  const service = await Service.forThisTest({ monitors: { rateLimit } });
  await (await service.open()).run('yes', { description: 'the flood' });
  const held = await service.open({ label: MARKUP }, 'a chat');
  await held.register({ when: [{ tokens: 1 }], then: { action: 'hold', message: 'Too dear.' } });
  await held.report(used(10));

  const page = await signIn(service);
  const items = region(page, 'Needs attention').getByRole('listitem');
  await textOf(items.nth(1)).toMatch(/rate limited.*the flood.*It was ended.*over 10 lines.*"match" or "ignore"/s);
  await textOf(items.first()).toMatch(/held.*guard holds <img.*Too dear\..*wakeful release 'a chat'/s);

  await items.getByRole('link', { name: MARKUP }).click();
  await textOf(region(page, 'Hold')).toContain("wakeful release 'a chat'");
  expect(await page.locator('h1').innerText()).toBe(MARKUP);
  expect(await page.locator('main img, main b').count()).toBe(0);
});

test('one view has every guard, with where it is armed, what it did, and whether the agent was told', async () => {
  const service = await Service.forThisTest(models.config);
  const [shop, blog] = [await service.open({ label: 'shop' }), await service.open({ label: 'blog' })];
  for (const one of [shop, blog]) {
    await one.register({
      name: 'no-push',
      before: 'tool',
      when: [{ command: 'push' }],
      then: { action: 'deny', message: 'No.' },
    });
  }
  await shop.client.askGate({ before: 'tool', callId: 'c', tool: 'Bash', input: { command: 'git push' } });
  await shop.register({ name: 'spend', when: [{ costUsd: 5 }], then: { action: 'inject', message: 'Dear.' } });
  await shop.report({ type: 'usage', model: 'unheard-of', inputTokens: 5, outputTokens: 5 });
  await injectInLastLook(blog, models, 'tardy');
  await service.host.endConversation(blog.id);

  const page = await signIn(service);
  await page.getByRole('link', { name: 'Guards' }).click();
  const rows = page.locator('tbody tr');
  await textOf(rows.nth(0)).toMatch(
    /no-push.*gate before calls.*armed in 1 of 2.*1 denial.*no model calls.*deny.*delivered.*in shop/s,
  );
  await textOf(rows.nth(1)).toMatch(/spend.*armed in 0 of 1.*blind shop.*"unheard-of" has no price/s);
  await textOf(rows.nth(2)).toMatch(/tardy.*inject.*only recorded, since the conversation had ended/s);
});

test('watches are searched and paged both ways by keyboard, and fit a narrow dark screen', async () => {
  const service = await Service.forThisTest({ monitors: { maxActivePerConversation: 60 } });
  const [busy, other] = [await service.open({ label: 'Shop: busy' }), await service.open({}, 'other')];
  const id = await other.start('sleep 999', { description: 'x'.repeat(300) });
  for (let count = 0; count < 55; count++) await busy.run('true', { description: `job ${count}` });

  const page = await signIn(service, { viewport: { width: 375, height: 700 }, colorScheme: 'dark' });
  const untilShown = (range) => textOf(page.getByRole('navigation', { name: 'Pages' }).getByRole('status')).toBe(range);
  await page.getByRole('link', { name: 'Watches', exact: true }).press('Enter');
  await untilShown('1–50 of 56');
  expect((await page.locator('tbody tr').first().boundingBox()).height).toBeLessThan(90);
  await page.keyboard.press(']');
  await untilShown('51–56 of 56');
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(17, 19, 24)');
  await page.keyboard.press('[');
  await untilShown('1–50 of 56');

  for (const [text, range] of Object.entries({
    'JOB 5': '1–6 of 6',
    shop: '1–50 of 55',
    [id.slice(6, 16)]: '1–1 of 1',
  })) {
    await page.keyboard.press('Escape');
    await page.keyboard.press('/');
    await page.keyboard.press('Control+a');
    await page.keyboard.type(text);
    await untilShown(range);
  }
  await page.keyboard.press('Tab');
  await page.keyboard.press('ArrowDown');
  await expect.poll(() => page.url()).toMatch(/#\/watches\?text=\w+&state=running$/);

  for (const key of ['j', 'Enter']) await page.keyboard.press(key);
  await textOf(page.locator('h1')).toBe('other');
});

test('History draws cost by day and by project', async () => {
  const service = await Service.forThisTest();
  for (const [label, costUsd] of [
    ['shop: cart', 2],
    ['shop: search', 1],
    ['blog', 1],
  ]) {
    await (await service.open({ label })).report(used(10, 0, costUsd));
  }

  const page = await signIn(service, { viewport: { width: 375, height: 700 } });
  await page.getByRole('link', { name: 'History' }).click();
  const bar = region(page, 'Cost by day').getByRole('img');
  expect(await bar.getAttribute('aria-label')).toBe('shop $3.00, blog $1.00');
  expect(await bar.locator('rect').evaluateAll((all) => all.map((one) => one.getAttribute('width')))).toEqual([
    '75%',
    '25%',
  ]);
  await textOf(region(page, 'shop')).toMatch(/2 conversations, \$3\.00/);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
});

test('a link works once, its cookie opens Bull Board, and the page says when it has lost the service', async () => {
  const service = await Service.forThisTest();
  const id = await (await service.open()).start('echo waiting; sleep 999');
  const { url } = await service.place.json(['console']);
  const page = await openPage(url);
  await textOf(page.locator('main')).toContain('Nothing needs attention.');
  await textOf((await openPage(url)).locator('main')).toMatch(/has been used.*wakeful console/s);
  expect(await page.evaluate(() => document.cookie)).toBe('');

  await page.getByRole('link', { name: 'its queue' }).click();
  await textOf(page.locator('body')).toMatch(new RegExp(`${id}.*batch`, 's'));
  await page.goto(service.url);

  service.process.child.kill('SIGSTOP');
  await textOf(page.getByRole('alert')).toContain('Lost the service');
  service.process.child.kill('SIGCONT');
  await page.getByRole('alert').waitFor({ state: 'hidden' });
});

import { describe, expect, test } from 'vitest';
import { calling } from '../../../test/support/scripted-model.ts';
import { ASKED, BEGUN, click, say, shown, untilShown, webChatForThisFile } from './support/page.ts';

const { service, open, watching } = webChatForThisFile();

const listed = (page) => expect.poll(() => page.getByRole('navigation').getByRole('listitem').allInnerTexts());
const box = (page) => page.getByLabel('Message', { exact: true });
const untilLast = (page, expected) => expect.poll(async () => (await shown(page)).at(-1)).toEqual(expected);

test('the list and the title mark a thread with news, and a line shows where that begins', async () => {
  const { host, model, page, watch } = await watching();
  await listed(page).toEqual([`${ASKED}\nwatching`]);
  await expect.poll(async () => (await host.view()).threads[0].firstUnread).toBeNull();
  const context = page.context();
  await page.close();

  watch.end();
  await model.answer('It printed DONE.');
  await host.say('Another.');
  await model.next('Another.');

  const again = await context.newPage();
  await again.goto(host.url);
  await listed(again).toEqual(['Another.\nworking', `${ASKED}\nunread`]);
  expect(await again.title()).toBe('(1) Wakeful chat');

  await again.getByRole('link', { name: ASKED }).press('Enter');
  expect(await again.locator('.new + article').innerText()).toContain('Woken by');
  await expect.poll(() => again.title()).toBe('Wakeful chat');
  await expect.poll(async () => (await host.view()).threads[1].firstUnread).toBeNull();
  expect(await again.getByRole('separator', { name: 'New' }).count()).toBe(1);
});

describe('a model that never answers', () => {
  test('is given up on in time, and Retry asks it again without a second message', async () => {
    const { model, page } = await open({ CHAT_MODEL_TIMEOUT_MS: '3000' });
    await say(page, 'One.');
    await model.next();
    await untilLast(page, expect.stringMatching(/^Notice: Timed out .* press Retry\. Retry$/));

    await page.getByRole('button', { name: 'Retry' }).press('Enter');
    expect((await model.answer('Here.')).all.match(/One\.|Try/g)).toEqual(['One.']);
    await untilLast(page, 'Agent: Here.');
    expect(await page.getByRole('button', { name: 'Retry' }).count()).toBe(0);
  });

  test("is stopped by a button, in a wake's turn too, and the message behind it is answered", async () => {
    const { model, page, watch } = await watching();
    watch.write('a line\n');
    await model.next('a line');
    await say(page, 'Two.');
    await untilLast(page, 'You: Two.');

    await page.getByRole('button', { name: 'Stop', exact: true }).click();
    await model.answer('The second.', 'Two.');
    await expect
      .poll(async () => (await shown(page)).slice(-2))
      .toEqual([expect.stringMatching(/^Notice: Stopped/), 'Agent: The second.']);
  });
});

describe('a model that is down', () => {
  test('gets a wake again, and then each ending, unasked, and the user is told once', async () => {
    const { host, model, page, push, watch } = await watching();
    watch.write('event-one\n');
    await host.refuse(429);
    await untilLast(page, expect.stringMatching(/^Notice: The agent failed .*status 429.* tried again/));

    await page.getByRole('button', { name: 'Stop watching the deploy' }).click();
    await watch.until({ state: 'cancelled' });
    await host.refuse(500);
    expect((await model.answer('NOTHING_TO_REPORT')).all.match(/event-one/g)).toHaveLength(1);
    await model.answer('It was stopped.', 'cancelled');

    await untilLast(page, 'Agent: It was stopped.');
    await expect
      .poll(() => push.messages.map(({ body }) => body.slice(0, 15)))
      .toEqual(['The agent faile', 'It was stopped.']);
  });

  test('gets an ending again whatever the refusal was', async () => {
    const { model, page, watch } = await watching();
    watch.end();
    await model.answer({ status: 404 }, 'has ended');
    await model.answer('It is done.', 'has ended');
    await untilLast(page, 'Agent: It is done.');
  });

  test('is not asked again once a tool has run, until Retry, which runs no tool twice', async () => {
    const { host, model, page, watch } = await watching();
    watch.write('a line\n');
    await model.answer(calling(['MonitorList', {}]));
    await host.refuse(500);
    await untilLast(page, expect.stringMatching(/press Retry\. Retry$/));
    await model.expectNoCall(2_500);

    await click(page, 'Retry');
    expect((await model.answer('It runs.')).fresh).toContain(watch.id);
    await untilLast(page, 'Agent: It runs.');
    expect((await shown(page)).filter((entry) => entry.includes('MonitorList'))).toHaveLength(1);
  });
});

test('messages that wait for their turn are answered after a crash, once and in order', async () => {
  const { host, model, page } = await open();
  await say(page, 'One.');
  await model.next();
  for (const text of ['Two.', 'Three.']) {
    await expect.poll(() => box(page).inputValue()).toBe('');
    await say(page, text);
    await untilLast(page, `You: ${text}`);
  }

  await host.stop('SIGKILL');
  await host.restart();
  await model.answer('Both.', 'Two.');
  expect((await model.answer('The third.')).all.match(/One\.|Two\.|Three\./g)).toEqual(['One.', 'Two.', 'Three.']);
  await untilLast(page, 'Agent: The third.');
});

test('Markdown is rendered, with no script and no picture from elsewhere, and fits a narrow screen', async () => {
  const { host, model, page } = await open();
  await page.setViewportSize({ width: 375, height: 700 });
  const requests = [];
  page.on('request', (request) => request.resourceType() === 'image' && requests.push(request.url()));
  const picture = `${host.url}/picture.png`;

  await say(page, '**Mine.**');
  await model.answer(
    [
      '## Done',
      '- **two** failed',
      `\`\`\`\n${'long '.repeat(50)}\n\`\`\``,
      '| a | b |\n| - | - |\n| 1 | 2 |',
      `![chart](${picture}) [run](javascript:alert(1)) <img src="${picture}" onerror="alert(1)">`,
      '<script>alert(1)</script>',
    ].join('\n\n'),
  );

  const reply = page.getByRole('article', { name: 'Agent' });
  await reply.waitFor();
  expect(await reply.locator('h2, li strong, td').allInnerTexts()).toEqual(['Done', 'two', '1', '2']);
  expect(await reply.locator('a').evaluateAll((all) => all.map(({ href }) => href))).toEqual([picture, '']);
  expect(await reply.innerText()).toContain('<script>alert(1)</script>');
  expect([await reply.locator('img, script').count(), requests, (await shown(page))[0]]).toEqual([
    0,
    [],
    'You: **Mine.**',
  ]);
  expect(
    await page.evaluate(() => [...document.querySelectorAll('html, #scroller')].map((one) => one.scrollWidth)),
  ).toEqual([375, 375]);
});

test('a live watch is listed with its age, and Archive and Delete name it first', async () => {
  const { page, watch } = await watching();
  await page.getByText('Watching “the deploy” for under a minute').waitFor();

  for (const button of ['Archive', 'Delete']) {
    const asked = page.waitForEvent('dialog').then(async (dialog) => dialog.dismiss().then(() => dialog.message()));
    await click(page, button);
    expect(await asked).toBe(`${button} this thread? That ends its watches:\n• the deploy`);
  }
  await untilShown(page, BEGUN);
  await watch.until({ state: 'running' });
});

test('each thread has its own draft, which survives a reload and goes when it is sent', async () => {
  const { model, page } = await watching();
  const draftIn = async (name) => {
    await page.getByRole('link', { name }).click();
    await page.getByRole('heading', { name }).waitFor();
    return box(page).inputValue();
  };

  await box(page).fill('For the first.');
  expect(await draftIn('New thread')).toBe('');
  await box(page).fill('For a new one.');
  await page.reload();
  expect([await draftIn('New thread'), await draftIn(ASKED)]).toEqual(['For a new one.', 'For the first.']);

  await box(page).press('Enter');
  await model.answer('Noted.', 'For the first.');
  await untilLast(page, 'Agent: Noted.');
  expect([await draftIn('New thread'), await draftIn(ASKED)]).toEqual(['For a new one.', '']);
});

test('a thread shows its cost, and has a label in history', async () => {
  const { host, model, page } = await open();
  model.rename('claude-haiku-4-5');
  await host.stop();
  await host.restart({
    OPENAI_BASE_URL: '',
    ANTHROPIC_API_KEY: 'test',
    ANTHROPIC_BASE_URL: model.url,
    CHAT_MODEL: model.id,
  });

  await say(page, 'What does this cost?');
  await model.answer({ text: 'This.', model: model.id, usage: { input: 100_000, output: 4_000 } });
  await page.getByText('$0.12 · Wakeful guards this session with danger-guard.').waitFor();
  expect((await service.operator.getHistory()).items[0]).toMatchObject({
    label: 'work: What does this cost?',
    costUsd: 0.12,
  });
});

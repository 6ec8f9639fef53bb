import { describe, expect, test } from 'vitest';
import { calling } from '../../../test/support/scripted-model.ts';
import { ChatHost } from './support/chat-host.ts';
import { ASKED, BEGUN, click, say, shown, untilShown, webChatForThisFile } from './support/page.ts';

const { models, service, openPage, open, watching } = webChatForThisFile();

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

test('only the printed link signs in, and signing out ends that', async () => {
  const host = await ChatHost.start(service, models);
  const page = await openPage(`${host.url}/#token=wrong`);
  await page.getByText('You are not signed in').waitFor();
  expect((await host.api('POST', '/threads', { text: 'Run this.' }, 'wrong')).status).toBe(401);
  expect((await fetch(`${host.url}/api/view`)).status).toBe(401);

  await page.goto(host.link);
  await page.getByRole('button', { name: 'Send' }).waitFor();
  expect(page.url()).not.toContain(host.token);
  expect(await page.context().cookies()).toEqual([]);

  await click(page, 'Sign out');
  await page.getByText('You are not signed in').waitFor();
});

test('wakes run with the tab closed and across a restart, and only a real reply is saved and pushed', async () => {
  const { host, model, page, push, watch } = await watching();
  const [context, address] = [page.context(), page.url()];
  await page.close();

  watch.write('event-one\nevent-two\n');
  await model.answer('NOTHING_TO_REPORT', 'event-two');
  await watch.until({ counters: { silentWakes: 1 } });

  expect(await host.stop()).toMatchObject({ code: 0 });
  watch.write('event-three\n');
  await watch.until({ state: 'running', counters: { linesObserved: 3 } });
  await host.restart();

  const { all } = await model.answer(' NOTHING_TO_REPORT\n', 'event-three');
  expect(all).toContain(ASKED);
  expect(all).not.toContain('event-one');
  await watch.until({ counters: { silentWakes: 2 } });

  watch.write('event-four\n');
  const step = await model.next('event-four');
  expect(push.requests).toBe(0);
  step.answer('The deploy has finished. <b>All</b> is well.');
  const body = 'The deploy has finished. <b>All</b> is well.';
  await expect.poll(() => push.messages).toEqual([{ threadId: watch.thread, title: ASKED, body }]);

  const again = await context.newPage();
  await again.goto(address);
  await untilShown(again, [
    ...BEGUN,
    'Activity: Activity · the deploy · running · 3 lines',
    'Wake: Woken by “the deploy” · 1 line',
    `Agent: ${body}`,
  ]);
  await watch.until({ counters: { linesDelivered: 4, droppedLines: 0, followUpWakes: 3 } });
  expect(await again.content()).not.toContain('event-');

  const { stderr } = await host.stop();
  expect(host.stored()).toContain('The deploy has finished.');
  expect(host.stored() + stderr).not.toMatch(/event-|Automatic message|NOTHING_TO_REPORT/);
});

test('a push becomes a notification, and goes only to a browser that is still subscribed', async () => {
  const { host, model, page, push, watch } = await watching();
  const wake = async (reply) => {
    watch.write('a line\n');
    await model.answer(reply);
    await expect.poll(async () => (await shown(page)).at(-1)).toBe(`Agent: ${reply}`);
  };

  await wake('🚀'.repeat(3_000));
  await expect.poll(() => push.messages).toMatchObject([{ body: `${'🚀'.repeat(500)}…` }]);

  const devTools = await page.context().newCDPSession(page);
  const registered = new Promise((resolve) => devTools.on('ServiceWorker.workerRegistrationUpdated', resolve));
  await devTools.send('ServiceWorker.enable');
  const [{ registrationId }] = (await registered).registrations;
  const displayed = new Promise((resolve) => devTools.on('BackgroundService.backgroundServiceEventReceived', resolve));
  await devTools.send('BackgroundService.setRecording', { service: 'notifications', shouldRecord: true });
  await devTools.send('BackgroundService.startObserving', { service: 'notifications' });
  await devTools.send('ServiceWorker.deliverPushMessage', {
    origin: host.url,
    registrationId,
    data: JSON.stringify(push.messages[0]),
  });

  // Chromium's getNotifications() deletes a notification that is stored but not yet displayed, so it cannot be polled.
  expect((await displayed).backgroundServiceEvent.eventName).toBe('Notification displayed');
  const notifications = await page.evaluate(async () =>
    (await (await navigator.serviceWorker.ready).getNotifications()).map(({ title, data }) => ({ title, data })),
  );
  expect(notifications).toEqual([{ title: ASKED, data: watch.thread }]);

  await click(page, 'Turn notifications off');
  await page.getByRole('button', { name: 'Turn notifications on' }).waitFor();
  await wake('With notifications off.');

  await click(page, 'Turn notifications on');
  await page.getByRole('button', { name: 'Turn notifications off' }).waitFor();
  push.status = 410;
  await wake('To a subscription that has expired.');
  await expect.poll(() => host.stored()).not.toContain(push.subscription.endpoint);
  await wake('To nobody.');
  await host.stop();
  expect(push.requests).toBe(2);
});

describe('NOTHING_TO_REPORT', () => {
  const claude = () => ({ OPENAI_BASE_URL: '', ANTHROPIC_API_KEY: 'test', ANTHROPIC_BASE_URL: models.url });

  test("takes only the last message: the turn's other text, reasoning and attachments stay", async () => {
    const google = { GOOGLE_GENERATIVE_AI_API_KEY: 'test', GOOGLE_GENERATIVE_AI_BASE_URL: `${models.url}/v1beta` };
    const { host, model, page, push, watch } = await watching({ ...google, OPENAI_BASE_URL: '' });

    for (const count of [1, 2]) {
      watch.write('a line\n');
      await model.answer({ text: 'NOTHING_TO_REPORT', reasoning: `Thought ${count}.` });
      await watch.until({ counters: { silentWakes: count } });
    }
    watch.write('a line\n');
    await model.answer({ text: 'I will look.', ...calling(['MonitorStop', { monitor_id: 'mon_none' }]) });
    const files = [
      ['image/png', PIXEL],
      ['text/html', btoa('<script>alert(1)</script>')],
    ];
    await model.answer({ text: 'NOTHING_TO_REPORT', reasoning: 'Thought 3.', files });

    await untilShown(page, [
      ...BEGUN,
      'Activity: Activity · the deploy · running · 3 lines Reasoning',
      'Agent: I will look.',
      'Tool call: Called MonitorStop',
      'Reasoning: Reasoning',
      'Attachment: ',
      expect.stringMatching(/^Attachment: attachment-\d+\.html \(text\/html\)$/),
    ]);
    await expect.poll(() => page.getByRole('img').evaluate((picture) => picture.naturalWidth)).toBe(1);
    await page.getByText('Reasoning').last().click();
    expect(await shown(page)).toContain('Reasoning: Reasoning Thought 3.');

    await host.stop();
    await host.restart();
    await say(page, 'Well?');
    expect((await model.answer('All is well.')).all).toContain('I will look.');
    await host.stop();
    expect(push.requests).toBe(0);
  });

  test('never reaches a person, and a question that is left with no answer says so', async () => {
    const { model, page, push, watch } = await watching(claude());
    await say(page, 'Say the word.');
    await model.answer({ text: '**NOTHING_TO_REPORT**', reasoning: 'I say NOTHING_TO_REPORT.' });
    await page.getByText('No answer').waitFor();

    watch.write('a line\n');
    await model.answer('It failed, so I cannot say NOTHING_TO_REPORT');
    const note = { name: 'coach', description: 'test', interval: 0.05, when: [{ tokens: 1 }] };
    await watch.until({ counters: { followUpWakes: 1 } });
    await service.operator
      .monitors(watch.thread)
      .register({ ...note, then: { action: 'inject', message: 'Be brief.' } });
    await model.answer('NOTHING_TO_REPORT', 'Be brief.');
    await say(page, 'Well?');
    await model.answer('All is well.\n\nNOTHING_TO_REPORT', 'Well?');

    await untilShown(page, [
      ...BEGUN,
      'You: Say the word.',
      'Reasoning: Reasoning',
      expect.stringMatching(/^Notice: No answer/),
      'Wake: Woken by “the deploy” · 1 line',
      'Agent: It failed, so I cannot say nothing to report',
      expect.stringContaining('Notice: A note from the monitor "coach" Be brief.'),
      'You: Well?',
      'Agent: All is well.',
    ]);
    expect((await page.content()) + JSON.stringify(push.messages)).not.toContain('NOTHING_TO_REPORT');
  });

  test('from a model that reasons makes one block, with the reasoning folded inside it', async () => {
    const { model, page, watch } = await watching(claude());
    const wake = async (count) => {
      watch.write('a line\n');
      await model.answer({ text: 'NOTHING_TO_REPORT', reasoning: `Thought ${count}.` });
      await watch.until({ counters: { silentWakes: count } });
    };
    for (const count of [1, 2, 3]) await wake(count);
    await untilShown(page, [...BEGUN, 'Activity: Activity · the deploy · running · 3 lines Reasoning']);

    await page.getByText('Reasoning').press('Enter');
    await wake(4);
    const thoughts = 'Thought 1. Thought 2. Thought 3. Thought 4.';
    await untilShown(page, [...BEGUN, `Activity: Activity · the deploy · running · 4 lines Reasoning ${thoughts}`]);
  });
});

test("a block is one watch's unbroken run, and the agent's quiet stop saves no line", async () => {
  // With no wake left for it, the fourth line cannot be on its way to the host when the watch is stopped.
  const { host, model, page, watch: deploy } = await watching({}, { max_wakes: 3 });
  await say(page, 'The tests too.');
  const tests = await host.watch('the <i>tests</i>');
  await page.getByText('Watching “the <i>tests</i>”').waitFor();

  const silentWakes = new Map();
  for (const watch of [deploy, deploy, tests, deploy]) {
    silentWakes.set(watch, (silentWakes.get(watch) ?? 0) + 1);
    watch.write('a line\n');
    await model.answer('NOTHING_TO_REPORT');
    await watch.until({ counters: { silentWakes: silentWakes.get(watch) } });
  }

  await say(page, 'Stop the deploy one.');
  const step = await model.next('Stop the deploy one.');
  deploy.write('event-unread\n');
  await deploy.until({ counters: { linesObserved: 4 } });
  step.answer(calling(['MonitorStop', { monitor_id: deploy.id, quiet: true }]));
  expect((await model.answer('Stopped.')).fresh).toMatch(/last_lines.*event-unread/);

  await expect
    .poll(async () => (await shown(page)).slice(6))
    .toEqual([
      'Activity: Activity · the deploy · cancelled · 2 lines',
      'Activity: Activity · the <i>tests</i> · running · 1 line',
      'Activity: Activity · the deploy · cancelled · 1 line',
      'You: Stop the deploy one.',
      'Tool call: Called MonitorStop',
      'Agent: Stopped.',
    ]);
  expect(host.stored()).not.toContain('event-unread');
});

test("a monitor's interrupt shows as a notice, and its termination with the typed exception", async () => {
  const { host, model, page, watch } = await watching();
  const monitors = service.operator.monitors(watch.thread);
  const rule = { description: 'test', interval: 0.05, when: [{ tokens: 1 }] };

  await monitors.register({ ...rule, name: 'guard', then: { action: 'interrupt', message: 'Think <again>.' } });
  await model.answer('I will.', 'Think');
  await expect.poll(() => shown(page)).toContain('Agent: I will.');

  const parameters = { type: 'object', properties: { spent: { type: 'number' } } };
  await monitors.register({
    ...rule,
    name: 'budget',
    isTerminal: true,
    'exception-structure': { name: 'BudgetSpent', description: 'test', parameters },
    then: { action: 'terminate', message: 'No more.', exception: { spent: 330 } },
  });
  const ended = [
    ...BEGUN,
    expect.stringContaining('Notice: Interrupted by the monitor "guard" Think <again>.'),
    'Agent: I will.',
    expect.stringMatching(
      /^Termination: Terminated by the monitor "budget" No more\. .* BudgetSpent { "spent": 330 }$/,
    ),
  ];
  await untilShown(page, ended);

  await host.stop();
  await host.restart();
  await page.reload();
  await untilShown(page, ended);
  expect(await page.getByRole('button', { name: 'Send' }).isVisible()).toBe(false);
  expect((await host.api('POST', `/threads/${watch.thread}/messages`, { text: 'Go on.' })).status).toBe(409);
});

test('a message that the host does not take stays in the box, with the reason', async () => {
  const { host, page } = await open();
  await say(page, 'x'.repeat(100_001));
  await page.getByRole('alert').getByText('up to 100,000 characters').waitFor();

  await host.stop();
  await say(page, 'Are you there?');
  await page.getByRole('alert').getByText('out of reach').waitFor();
  expect(await page.getByLabel('Message', { exact: true }).inputValue()).toBe('Are you there?');
});

test('a message sent during a turn waits for it, and a long thread shows its latest entries first', async () => {
  const { host, model, page } = await open();
  await say(page, 'One.');
  const step = await model.next('One.');
  await untilShown(page, ['You: One.']);
  await say(page, 'Two.');
  await untilShown(page, ['You: One.', 'You: Two.']);
  await page.getByText('Working…').waitFor();

  step.answer(calling(...Array(200).fill(['MonitorStop', { monitor_id: 'mon_none' }])));
  expect((await model.answer('The first.')).all).not.toContain('Two.');
  await model.answer('The second.', 'Two.');
  await expect.poll(async () => (await shown(page)).slice(198)).toEqual(['Agent: The first.', 'Agent: The second.']);

  await click(page, 'Show earlier');
  await expect.poll(() => shown(page)).toHaveLength(204);
  expect(host.process.stderr).toBe('');
});

test('a subscription lasts through a reload, but not into a host with other keys', async () => {
  const { host, page } = await open();
  await page.reload();
  await page.getByRole('button', { name: 'Turn notifications off' }).waitFor();

  await host.stop();
  await host.restart({ CHAT_DATA: `${host.env.CHAT_DATA}-other` });
  await page.goto('about:blank');
  await page.goto(host.link);
  await page.getByRole('button', { name: 'Turn notifications on' }).waitFor();
});

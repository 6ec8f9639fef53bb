import { describe, expect, test } from 'vitest';
import { browserForThisFile } from '../../../test/support/browser.ts';
import { calling, ModelServer } from '../../../test/support/scripted-model.ts';
import { Service } from '../../../test/support/service.ts';
import { ChatHost } from './support/chat-host.ts';
import { PushService } from './support/push-service.ts';

const models = ModelServer.forThisFile();
const service = Service.forThisFile();
const openPage = browserForThisFile();

const ASKED = 'Tell me when the deploy finishes.';
const BEGUN = [`You: ${ASKED}`, 'Tool call: Called Monitor', 'Agent: I am watching it.'];
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const click = (page, name) => page.getByRole('button', { name }).click();
const shown = (page) =>
  page.getByRole('article').evaluateAll((all) =>
    // biome-ignore lint/performance/useDomNodeTextContent: what a closed fold hides must not count as shown.
    all.map((one) => `${one.ariaLabel}: ${one.innerText.replace(/\s+/g, ' ').trim()}`),
  );
const untilShown = (page, expected) => expect.poll(() => shown(page)).toEqual(expected);

async function say(page, text) {
  await page.getByLabel('Message', { exact: true }).fill(text);
  await page.keyboard.press('Enter');
}

/** A signed-in page with notifications on. */
async function open(env) {
  const push = await PushService.start(service.place);
  const host = await ChatHost.start(service, models, { ...push.env, ...env });
  const page = await openPage(host.url, { permissions: ['notifications'] });
  await push.standInFor(page.context());
  await page.goto(host.link);
  await page.reload();

  await click(page, 'Turn notifications on');
  await page.getByRole('button', { name: 'Turn notifications off' }).waitFor();
  return { host, model: host.model, page, push };
}

async function watching(env) {
  const opened = await open(env);
  await say(opened.page, ASKED);
  const watch = await opened.host.watch();
  await untilShown(opened.page, BEGUN);
  return { ...opened, watch };
}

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
  await devTools.send('ServiceWorker.deliverPushMessage', {
    origin: host.url,
    registrationId,
    data: JSON.stringify(push.messages[0]),
  });
  const notifications = () =>
    page.evaluate(async () =>
      (await (await navigator.serviceWorker.ready).getNotifications()).map(({ title, data }) => ({ title, data })),
    );
  await expect.poll(notifications).toEqual([{ title: ASKED, data: watch.thread }]);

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
      'Activity: Activity · the deploy · running · 3 lines',
      'Reasoning: Reasoning',
      'Reasoning: Reasoning',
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

  test('has no effect in any other kind of turn, nor with other words beside it', async () => {
    const { model, page, watch } = await watching();
    await say(page, 'Say the word.');
    await model.answer('NOTHING_TO_REPORT');
    await expect.poll(() => shown(page)).toContain('Agent: NOTHING_TO_REPORT');

    watch.write('a line\n');
    await model.answer('It failed, so not NOTHING_TO_REPORT');
    const note = { name: 'coach', description: 'test', interval: 0.05, when: [{ tokens: 1 }] };
    await watch.until({ counters: { followUpWakes: 1 } });
    await service.operator
      .monitors(watch.thread)
      .register({ ...note, then: { action: 'inject', message: 'Be brief.' } });
    await model.answer('NOTHING_TO_REPORT', 'Be brief.');

    await untilShown(page, [
      ...BEGUN,
      'You: Say the word.',
      'Agent: NOTHING_TO_REPORT',
      'Wake: Woken by “the deploy” · 1 line',
      'Agent: It failed, so not NOTHING_TO_REPORT',
      expect.stringContaining('Notice: A note from the monitor "coach" Be brief.'),
      'Agent: NOTHING_TO_REPORT',
    ]);
  });
});

test("a block is one watch's unbroken run, and a watch is stopped only by asking", async () => {
  const { host, model, page, watch: deploy } = await watching();
  await say(page, 'The tests too.');
  const tests = await host.watch('the <i>tests</i>');
  await page.getByText('Watching “the deploy”, “the <i>tests</i>”').waitFor();

  const silentWakes = new Map();
  for (const watch of [deploy, deploy, tests, deploy]) {
    silentWakes.set(watch, (silentWakes.get(watch) ?? 0) + 1);
    watch.write('a line\n');
    await model.answer('NOTHING_TO_REPORT');
    await watch.until({ counters: { silentWakes: silentWakes.get(watch) } });
  }
  const buttons = await page.getByRole('button').allInnerTexts();
  expect(buttons).toEqual(['Turn notifications off', 'Sign out', 'Archive', 'Delete', 'Send']);

  await say(page, 'Stop the deploy one.');
  const step = await model.next('Stop the deploy one.');
  deploy.write('event-unread\n');
  await deploy.until({ counters: { linesObserved: 4 } });
  step.answer(calling(['MonitorStop', { monitor_id: deploy.id, quiet: true }]));
  expect((await model.answer('Stopped.')).fresh).toContain('event-unread');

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

test('each thread is one conversation: a wake reaches its own, and a delivery for another is refused', async () => {
  const { host, model, page, watch } = await watching();
  await page.getByRole('link', { name: 'New thread' }).click();
  await untilShown(page, []);
  await say(page, 'Something else.');
  await model.answer('Very well.');
  await untilShown(page, ['You: Something else.', 'Agent: Very well.']);
  const other = new URL(page.url()).hash.slice(1);

  const [signForFirst, signForOther] = [await host.signerFor(watch.thread), await host.signerFor(other)];
  for (const webhook of [
    signForFirst(),
    signForOther({ conversationId: watch.thread }),
    { body: signForOther().body },
  ]) {
    expect(await host.post(other, webhook)).toMatchObject({ status: 401, error: { code: 'unauthorized' } });
  }

  watch.end();
  expect((await model.answer('It has finished.')).all).not.toContain('Something else.');
  await watch.until({ terminalOutcome: 'follow_up' });
  expect(await shown(page)).toHaveLength(2);
  await page.getByRole('link', { name: ASKED }).click();
  await untilShown(page, [...BEGUN, 'Wake: Woken by “the deploy” · exited · 0 lines', 'Agent: It has finished.']);
});

describe('a thread that is gone', () => {
  test('its ledger refuses a repeat before and after a restart, and after it is deleted', async () => {
    const { host, model, page, watch } = await watching();
    const sign = await host.signerFor(watch.thread);
    const webhook = sign();
    const answers = Promise.all([host.post(watch.thread, webhook), host.post(watch.thread, webhook)]);
    await model.answer('Noted.');
    expect((await answers).map(({ status }) => status).sort()).toEqual([200, 409]);

    const expectRefusals = async () => {
      expect(await host.post(watch.thread, webhook)).toMatchObject({ status: 409, error: { code: 'repeat' } });
      const altered = sign({ key: webhook.key, text: 'other content' });
      expect(await host.post(watch.thread, altered)).toMatchObject({ status: 409, error: { code: 'conflict' } });
    };
    await host.stop('SIGKILL');
    await host.restart();
    await expectRefusals();

    page.on('dialog', (dialog) => dialog.accept());
    await click(page, 'Delete');
    await untilShown(page, []);
    await watch.until({ state: 'cancelled' });
    await expectRefusals();
    expect(await host.post(watch.thread, sign())).toEqual({ status: 410, outcome: 'gone' });
    expect(host.stored()).not.toContain('the deploy');
    await model.expectNoCall(200);
  });

  test('an archived one answers gone, which ends its conversation, and it can be restored', async () => {
    const { host, model, page, watch } = await watching();
    await click(page, 'Archive');
    await watch.until({ state: 'cancelled' });
    await page.getByText('This thread is archived').waitFor();
    expect(await page.getByRole('button', { name: 'Send' }).isVisible()).toBe(false);

    // As if the service had not heard of the archiving.
    const delivery = { type: 'webhook', url: `${host.url}/hooks/${watch.thread}` };
    await (await service.open({ delivery }, watch.thread)).start('echo a line; sleep 99');
    await expect.poll(() => service.host.getConversation(watch.thread)).toMatchObject({ endReason: 'gone' });

    await click(page, 'Restore');
    await say(page, 'Watch it again.');
    (await host.watch()).end();
    expect((await model.answer('It has finished.', 'has ended')).all).toContain(ASKED);
  });
});

describe('a failure once the turn has begun', () => {
  test('answers unknown, is told once, and saves nothing of the wake', async () => {
    const { host, model, page, push, watch } = await watching();
    for (const count of [1, 2]) {
      watch.write('event-one\n');
      await model.answer({ status: 400, text: 'cannot read event-one' });
      await watch.until({ counters: { unknownDispositionWakes: count, droppedLines: count } });
    }
    watch.end();
    await model.answer('It has finished, and I missed some.', 'Gap: 2 lines were dropped');

    await untilShown(page, [
      ...BEGUN,
      'Wake: Woken by “the deploy” · 1 line',
      expect.stringMatching(/^Notice: The agent failed .*status 400/),
      'Wake: Woken by “the deploy” · 1 line · 1 dropped',
      'Wake: Woken by “the deploy” · exited · 0 lines · 2 dropped',
      'Agent: It has finished, and I missed some.',
    ]);
    await expect.poll(() => push.messages).toHaveLength(2);
    expect(host.stored()).not.toContain('event-one');
  });

  test.each(['SIGKILL', 'SIGTERM'])(
    'an ending that %s cut short is unknown, and is told after the restart',
    async (signal) => {
      const { host, model, page, watch } = await watching();
      watch.end();
      await model.next('has ended');
      await host.stop(signal);
      await watch.until({ terminalOutcome: 'unknown' });

      await host.restart();
      await model.answer('It has finished.', 'its last message was lost');
      await untilShown(page, [
        ...BEGUN,
        'Wake: Woken by “the deploy” · exited · 0 lines',
        expect.stringMatching(/^Notice: Cut short/),
        'Agent: It has finished.',
      ]);
    },
  );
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

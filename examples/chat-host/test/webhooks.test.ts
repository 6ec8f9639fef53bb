import { once } from 'node:events';
import { request } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ASKED, BEGUN, click, say, shown, untilShown, webChatForThisFile } from './support/page.ts';

const { service, watching } = webChatForThisFile();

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
    page.on('dialog', (dialog) => dialog.accept());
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

test('a host that is stopping answers busy on a connection that it still has', async () => {
  const { host, watch } = await watching();
  const { headers, body } = (await host.signerFor(watch.thread))();
  const posting = request(`${host.url}/hooks/${watch.thread}`, {
    method: 'POST',
    headers: { ...headers, expect: '100-continue' },
  });
  await once(posting, 'continue');

  // It waits for the service to take its last events, which keeps it alive for the rest of the request.
  await host.say('Still there?', watch.thread);
  await host.model.next();
  service.process.child.kill('SIGSTOP');
  onTestFinished(() => service.process.child.kill('SIGCONT'));
  const stopped = host.stop();
  await expect.poll(() => fetch(host.url).then(Boolean, () => false)).toBe(false);

  const [response] = await once(posting.end(body), 'response');
  expect(response.statusCode).toBe(429);
  expect(await stopped).toMatchObject({ code: 0 });
});

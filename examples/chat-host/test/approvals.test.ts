import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { calling } from '../../../test/support/scripted-model.ts';
import { ChatHost } from './support/chat-host.ts';
import { click, say, shown, webChatForThisFile } from './support/page.ts';
import { Slack } from './support/slack.ts';
import { Telegram } from './support/telegram.ts';

const { models, service, open, watching } = webChatForThisFile();

/** A command that danger-guard asks about. It counts its runs, and never comes to the push. */
function dangerous(padding = '') {
  const file = randomUUID();
  const command = `echo ran >> ${file}; exec sleep 99${padding}; git push --force`;
  return { command, call: ['Monitor', { command, description: 'test' }], runs: () => service.place.read(file) };
}

describe('on the web', () => {
  test('an approval survives a restart, keeps wakes and messages waiting, and counts once', async () => {
    const { host, model, page, push, watch } = await watching();
    const { command, call, runs } = dangerous();
    await page.setViewportSize({ width: 375, height: 700 });
    await say(page, 'Push it.');
    await model.answer(calling(call));

    const request = page.getByRole('article', { name: 'Approval' });
    expect(await request.locator('pre').innerText()).toBe(command);
    expect(await request.innerText()).toMatch(/danger-guard.*force-push/s);
    await expect.poll(() => push.messages).toMatchObject([{ body: expect.stringContaining(command) }]);

    watch.write('event-one\n');
    await say(page, 'And then?');
    await expect.poll(() => shown(page)).toContain('You: And then?');
    await host.stop('SIGKILL');
    await host.restart();
    await page.reload();
    await page.getByRole('navigation').getByText('asking · watching').waitFor();
    expect([runs(), model.isAsked]).toEqual(['', false]);

    const { approvalId } = (await host.entries(watch.thread)).find(({ kind }) => kind === 'approval');
    const answer = (token) =>
      host.api('POST', `/threads/${watch.thread}/approvals/${approvalId}`, { isAllowed: true }, token);
    expect((await answer('wrong')).status).toBe(401);
    await page.getByRole('button', { name: 'Allow' }).press('Enter');
    let step = await model.next();
    expect((await answer()).status).toBe(409);

    for (; !/event-one/.test(step.all) || !/And then/.test(step.all); step = await model.next()) step.answer('Noted.');
    step.answer('Noted.');
    await watch.until({ counters: { linesDelivered: 1, droppedLines: 0 } });
    await expect.poll(runs).toBe('ran\n');
    expect(await request.innerText()).toMatch(/^Allowed/);
  });

  test('two calls are answered one by one, and only the allowed one runs', async () => {
    const { model, page } = await open();
    const [refused, allowed] = [dangerous('; : \u202e\r'), dangerous()];
    await say(page, 'Push both.');
    await model.answer(calling(refused.call, allowed.call));

    const requests = page.getByRole('article', { name: 'Approval' });
    expect(await requests.first().innerText()).toContain('\\u{202e}\\u{d}');
    await click(requests.first(), 'Refuse');
    await click(requests.last(), 'Allow');
    expect((await model.answer('One runs.')).fresh).toMatch(/The user refused/);
    await expect.poll(allowed.runs).toBe('ran\n');
    expect(refused.runs()).toBe('');
  });

  test('archiving withdraws a request, and the thread can go on once it is restored', async () => {
    const { model, page } = await open();
    const { call, runs } = dangerous();
    await say(page, 'Push it.');
    await model.answer(calling(call));
    await page.getByRole('button', { name: 'Allow' }).waitFor();

    await click(page, 'Archive');
    await page.getByText('Not answered').waitFor();
    await click(page, 'Restore');
    await say(page, 'Hello.');
    await model.answer('It did not run.', 'cut short');
    await model.answer('Hello.', 'Hello.');
    expect(runs()).toBe('');
  });

  test("a workspace's own danger-guard takes the default's place", async () => {
    const guard = { name: 'danger-guard', description: 'x', before: 'tool', when: [{ command: 'push' }] };
    const text = `---\n${JSON.stringify({ ...guard, then: { action: 'deny', message: 'Never.' } })}\n---\n`;
    service.place.write('own/.claude/monitors/danger-guard.md', text);
    const host = await ChatHost.start(service, models, { CHAT_WORKSPACE: `${service.place.work}/own` });

    const thread = await host.say('Push it.');
    await host.model.answer(calling(dangerous().call));
    await host.model.answer('I may not.', 'Never.');
    await expect
      .poll(async () => (await host.entries(thread)).map(({ kind }) => kind))
      .toEqual(['user', 'call', 'reply']);
  });
});

describe.each([
  ['Telegram', Telegram],
  ['Slack', Slack],
])('in %s', (_name, StandIn) => {
  async function asked(command, faults = []) {
    const channel = Object.assign(await new StandIn().start(), { faults });
    const host = await ChatHost.start(service, models, channel.env);
    await host.untilLogged('"Connected"');
    channel.say('Push it.', channel.places[1]);
    await host.model.answer(calling(command.call));

    await expect.poll(() => channel.buttonsOf(channel.sent.at(-1) ?? {})).toEqual(['Allow', 'Refuse']);
    return { channel, host, request: channel.sent.at(-1) };
  }

  test('only a listed user can allow a command, once, and also after a restart', async () => {
    const command = dangerous();
    const { channel, host, request } = await asked(command);
    expect(request.text).toMatch(/^May the agent run this\?.*git push --force.*danger-guard/s);

    channel.press('Allow', request, channel.users.other);
    await expect.poll(() => channel.pressAnswers).toEqual([expect.stringContaining('not one of the users')]);
    await host.stop();
    await host.restart();
    expect([command.runs(), channel.closed]).toEqual(['', []]);

    for (const button of ['Allow', 'Allow', 'Refuse']) channel.press(button, request);
    await host.model.answer('It runs.', 'mon_');
    await channel.untilTexts([request.text, 'Allowed.', 'It runs.']);
    await expect.poll(() => channel.closed).toEqual([request, request, request]);
    await expect.poll(command.runs).toBe('ran\n');
  });

  test('a long command arrives whole before its buttons, through a fault, and a refusal runs nothing', async () => {
    const command = dangerous(`; : ${'x'.repeat(4_000)}`);
    const { channel, host, request } = await asked(command, ['down']);
    expect(channel.sent.map((sent) => channel.buttonsOf(sent).length)).toEqual([0, 2]);
    expect(channel.texts.join('')).toContain(
      channel.name === 'slack' ? command.command.replaceAll('>', '&gt;') : command.command,
    );

    channel.press('Refuse', request);
    await host.model.answer('I did not.', 'The user refused');
    await expect.poll(() => channel.texts.slice(2)).toEqual(['Refused.', 'I did not.']);
    expect(command.runs()).toBe('');
  });
});

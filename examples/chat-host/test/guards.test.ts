import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { calling } from '../../../test/support/scripted-model.ts';
import { ChatHost } from './support/chat-host.ts';
import { ASKED, click, say, shown, webChatForThisFile } from './support/page.ts';
import { Slack } from './support/slack.ts';
import { Telegram } from './support/telegram.ts';

const { models, service, open } = webChatForThisFile();

const PROD = calling(['Monitor', { command: 'touch prod', description: 'test' }]);
const OPENING = 'Wakeful guards this session with danger-guard, no-prod.';
const HOLD = {
  name: 'no-prod',
  description: 'test',
  before: 'tool',
  when: [{ command: 'touch prod' }],
  then: { action: 'hold', message: 'Look <first>.' },
};

function workspaceWith(...monitors) {
  const folder = randomUUID();
  for (const monitor of monitors) {
    service.place.write(`${folder}/.claude/monitors/${monitor.name}.md`, `---\n${JSON.stringify(monitor)}\n---\n`);
  }
  return { CHAT_WORKSPACE: join(service.place.work, folder) };
}

test('a held thread shows why, stays held through a restart, and goes on when Release is pressed', async () => {
  const { host, model, page, push } = await open(workspaceWith(HOLD));
  await say(page, ASKED);
  const watch = await host.watch();
  watch.write('ready\n');
  await model.answer(PROD);

  const why = expect.stringMatching(/Put on hold by the monitor "no-prod".*Look <first>\..*press Release/s);
  await expect.poll(() => push.messages).toMatchObject([{ body: why }]);
  await expect.poll(() => shown(page)).toContain('Tool call: Called Monitor');
  await expect.poll(async () => (await (await host.api('GET', '/view')).json()).threads[0].isWorking).toBe(false);

  await host.stop();
  await host.restart();
  await page.reload();
  expect((await host.api('POST', `/threads/${watch.thread}/messages`, { text: 'Go on.' })).status).toBe(409);

  await click(page, 'Release');
  expect((await model.answer('I went on.', 'has released')).all).toContain(ASKED);
  await expect.poll(() => shown(page)).toContain('Agent: I went on.');
  expect((await shown(page)).filter((entry) => entry.startsWith('Notice'))).toEqual([
    `Notice: Guards ${OPENING}`,
    why,
    'Notice: Released The agent goes on.',
  ]);
  expect(await page.getByRole('button', { name: 'Release' }).isVisible()).toBe(false);
  await watch.until({ state: 'running' });
});

test('a thread that was released while the host was down goes on at its next start', async () => {
  const host = await ChatHost.start(service, models, workspaceWith(HOLD));
  const thread = await host.say(ASKED);
  await host.model.answer(PROD);
  const threads = async () => (await (await host.api('GET', '/view')).json()).threads;
  await expect.poll(threads).toMatchObject([{ isHeld: true, isWorking: false }]);

  await host.stop();
  await service.operator.releaseConversation(thread);
  await host.restart();
  await host.model.answer('I went on.', 'has released');
  await expect.poll(threads).toMatchObject([{ isHeld: false, isWorking: false }]);
});

test.each([
  ['Telegram', Telegram],
  ['Slack', Slack],
])('in %s the user hears of the guards and of a hold, and a word releases it', async (_name, StandIn) => {
  const channel = await new StandIn().start();
  const workspace = workspaceWith(HOLD, { name: 'broken' });
  const host = await ChatHost.start(service, models, { ...channel.env, ...workspace });
  await host.untilLogged('"Connected"');

  channel.say(ASKED);
  await host.model.answer(PROD);
  const told = [
    `Guards: ${OPENING}`,
    expect.stringMatching(/^Warning: .*"broken" is not guarding/),
    expect.stringMatching(/^Put on hold by the monitor "no-prod".*send the word "release"/s),
  ];
  await channel.untilTexts(told);
  // After a release that comes before the held step has ended, the same turn goes on.
  const { id } = (await service.operator.listConversations()).items.find(({ hold }) => hold);
  const root = async () => (await service.operator.getTree(id)).agents[0];
  await expect.poll(root).toMatchObject({ state: 'idle', outputTokens: 10 });

  channel.say('Never read.');
  channel.say('Release');
  expect((await host.model.answer('I went on.', 'has released')).all).not.toContain('Never read.');
  await channel.untilTexts([
    ...told,
    expect.stringContaining('has not read that'),
    'Released: The agent goes on.',
    'I went on.',
  ]);
});

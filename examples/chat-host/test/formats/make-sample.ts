// Stores chat.sqlite as a release leaves it. RELEASE names a checkout of that release, with its dependencies installed:
//   RELEASE=../release npm run test:chat-host -- --mode sample
import { cpSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { ModelServer } from '../../../../test/support/scripted-model.ts';
import { Service } from '../../../../test/support/service.ts';
import { ChatHost, COMMAND } from '../support/chat-host.ts';
import { Telegram } from '../support/telegram.ts';

const models = ModelServer.forThisFile();

test('a web thread with an Activity block, an archived one, an unsent reply and a subscription', async () => {
  const [service, telegram] = [await Service.forThisTest(), await new Telegram().start()];
  const main = resolve(process.env.RELEASE, 'examples/chat-host/src/main.ts');
  const host = await ChatHost.start(service, models, telegram.env, COMMAND.with(-1, main));

  const thread = await host.say('Tell me when the deploy finishes.');
  await host.model.answer('Which one?');
  await host.say('The first.', thread);
  await host.model.answer('I see.');
  const sign = await host.signerFor(thread);
  await Promise.all([host.post(thread, sign()), host.model.answer('NOTHING_TO_REPORT')]);

  const archived = await host.say('An old one.');
  await host.model.answer('Very well.');
  await expect.poll(() => host.entries(archived)).toHaveLength(2);
  await host.api('PATCH', `/threads/${archived}`, { isArchived: true });

  telegram.say('Hello.');
  const step = await host.model.next('Hello.');
  telegram.goAway();
  await host.untilLogged('Not connected');
  step.answer('A reply that could not leave.');
  await expect.poll(() => host.stored()).toContain('could not leave');

  const subscription = { endpoint: 'https://push.invalid/sample', keys: { p256dh: 'sample', auth: 'sample' } };
  await host.api('PUT', '/subscription', subscription);
  const { revision: _, ...view } = await host.view(thread);
  await host.stop();

  const folder = join(import.meta.dirname, '1');
  cpSync(host.env.CHAT_DATA, folder, { recursive: true });
  writeFileSync(
    join(folder, 'expected.json'),
    JSON.stringify({ token: host.token, thread, subscription, view }, null, 2),
  );
});

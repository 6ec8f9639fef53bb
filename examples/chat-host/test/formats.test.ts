import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { ModelServer } from '../../../test/support/scripted-model.ts';
import { Service } from '../../../test/support/service.ts';
import expected from './formats/1/expected.json' with { type: 'json' };
import { ChatHost } from './support/chat-host.ts';
import { Telegram } from './support/telegram.ts';

const models = ModelServer.forThisFile();

test("the first release's chat.sqlite opens whole, and its threads go on", async () => {
  const [service, telegram] = [await Service.forThisTest(), await new Telegram().start()];
  const file = join(service.place.folder, 'data/chat.sqlite');
  cpSync(join(import.meta.dirname, 'formats/1/chat.sqlite'), file);

  const host = await ChatHost.start(service, models, { ...telegram.env, CHAT_DATA: join(file, '..') });
  expect(host.token).toBe(expected.token);
  const view = await host.view(expected.thread);
  expect(view).toMatchObject(expected.view);
  expect(view.threads.map(({ firstUnread }) => firstUnread)).toEqual([null, null]);
  await telegram.untilTexts(['A reply that could not leave.']);

  await host.say('And now?', expected.thread);
  expect((await host.model.answer('The same.')).all).toMatch(
    /the deploy finishes.*Which one.*The first.*I see.*And now/,
  );
  await expect.poll(async () => (await host.entries(expected.thread)).at(-1)).toMatchObject({ text: 'The same.' });

  await host.stop();
  const { endpoint, keys } = expected.subscription;
  expect(new DatabaseSync(file).prepare('SELECT * FROM subscriptions').all()).toEqual([{ endpoint, ...keys }]);
});

import { existsSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Place } from '../support/place.ts';
import { expectRefusal, Service } from '../support/service.ts';

async function start(config = () => ({})) {
  const place = Place.forThisTest();
  const at = (name) => join(place.work, name);
  for (const name of ['a/file', 'a/rc', 'a/sub/file', 'b/file', 'b/key', 'b/keys/key', 'b/keys/open/file']) {
    place.write(name, 'original\n');
  }
  const service = await new Service().start(place, config(at));
  return { service, place, at, conversation: await service.open() };
}

async function expectOnly(conversation, allowed, denied, args) {
  const commands = [...allowed, ...denied];
  const script = commands.map((command, index) => `(${command}) >/dev/null 2>&1 && echo ${index}`).join('\n');
  const { events } = await conversation.run(`${script}\ntrue`, args);
  expect(events.map((index) => commands[index])).toEqual(allowed);
}

test.each([{}, { durable: true }, { pty: true }])(
  "a start's sandbox hides paths, and protects files and links that exist or not: %j",
  async (args) => {
    const { conversation, at } = await start();
    symlinkSync('../b/file', at('a/link'));
    const sandbox = {
      writableRoots: [at('a'), at('b')],
      denyWrite: ['a/rc', 'a/missing/deep', 'a/link'].map(at),
      denyRead: ['b/key', 'b/keys', 'b/missing'].map(at),
      allowRead: [at('b/keys/open')],
    };

    await expectOnly(
      conversation,
      ['echo >> a/file', 'touch a/sub/new', 'cat a/rc', 'cat b/keys/open/file', 'touch b/keys/open/new'],
      [
        ...['echo >> a/rc', 'mkdir a/missing', 'rm a/link', 'echo >> a/link', 'touch new', 'mv a c'],
        ...['grep original b/key', 'cat b/keys/key', 'touch b/keys/new', 'mv b/keys b/moved'],
      ],
      { sandbox, ...args },
    );
    expect(existsSync(at('a/missing'))).toBe(false);
  },
);

test("it opens nothing that the config's closes, and hides a root of the config's", async () => {
  const { conversation, at } = await start((at) => ({
    sandbox: { readableRoots: [at('b/keys/open')], writableRoots: [at('a/sub')] },
  }));
  const sandbox = { writableRoots: [at('.')], denyRead: [at('b')], allowRead: [at('b/file')] };

  await expectOnly(conversation, ['touch new'], ['cat ../file', 'cat ../../b/file', 'cat ../../b/keys/open/file'], {
    sandbox,
    workdir: at('a/sub'),
  });
});

test('a protected file that is replaced from outside stays protected, and input needs the same sandbox', async () => {
  const { conversation, place, at } = await start();
  const sandbox = { writableRoots: [at('a')], denyWrite: [at('a/rc')] };
  const post = (path, body) => conversation.http('POST', `/v1/watches${path}`, { body });
  const shell = async (args) =>
    (await post('', { command: 'bash', description: 'a shell', stdin: 'open', ...args })).body.monitor_id;
  const [before, inside] = [await shell(), await shell({ sandbox })];
  renameSync(place.write('saved', 'saved\n'), at('a/rc'));

  const text = 'echo changed > a/rc; echo done > a/file\n';
  expectRefusal(await post(`/${before}/input`, { text, sandbox }), 409, 'sandbox_changed', /start it again/);
  expectRefusal(await post(`/${inside}/input`, { text, sandbox: {} }), 409, 'sandbox_changed', /start it again/);
  await post(`/${inside}/input`, { text, sandbox });

  await expect.poll(() => place.read('a/file')).toBe('done\n');
  expect(place.read('a/rc')).toBe('saved\n');
});

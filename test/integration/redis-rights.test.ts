import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { expect, test } from 'vitest';
import { OutsideRedis } from '../support/fleet.ts';
import { expectOneLine, Place } from '../support/place.ts';
import { Service } from '../support/service.ts';

const MANUAL = readFileSync('docs/configuration.md', 'utf8');
const RULES = /^ACL SETUSER wakeful on >\S+ (.+)$/m.exec(MANUAL)?.[1];
const UP = ['up', '--port', '0'];

async function userWith(rules) {
  const place = Place.forThisTest();
  const { url, client } = await OutsideRedis.start(place);
  await client.acl('SETUSER', 'wakeful', 'on', '>hunter22', ...rules.split(' '));
  return { place, client, env: { REDIS_URL: `${url.replace('//', '//wakeful:hunter22@')}/1` } };
}

/** The result of a command that should be refused. One that runs instead is not waited for. */
async function refusalOf(running) {
  await expect.poll(() => running.hasExited || running.stdout !== '').toBe(true);
  expect(running.stdout).toBe('');
  return running.exited;
}

test("the manual's rules are enough for watches and monitors", async () => {
  const { place, client, env } = await userWith(RULES);
  const service = await new Service().start(place, {}, env);
  const conversation = await service.open();

  expect((await conversation.run('echo fine')).events).toEqual(['fine']);
  await conversation.register({ when: [{ elapsed: 0.5 }], then: { action: 'inject', message: 'Ticked.' } });
  expect((await conversation.next()).message).toContain('Ticked.');
  expect((await place.json(['status'])).ready).toBe(true);
  expect(await client.acl('LOG')).toEqual([]);
});

test.each([
  ['~* &* +@all -@scripting', /may not use the commands EVAL, EVALSHA, at/],
  ['~* &* +@all -xadd', /may not use the command XADD, at/],
  ['~* &* +@all -@blocking', /may not use the command BZPOPMIN, at/],
  ['~* &* +@all -select', /'select'.*too few rights/],
  ['~* resetchannels +@all', /may not use the channels wakeful:\*, at/],
  ['~other:* &* +@all -time', /may not use the keys wakeful:\*, nor the command TIME, at/],
])('a user with %s is told at the start what is missing', async (rules, message) => {
  const { place, client, env } = await userWith(rules);
  const result = await refusalOf(place.spawn(UP, env));

  expectOneLine(result, message);
  expect(result.stderr).toContain(RULES);
  expect(result.stderr).not.toContain('hunter22');
  expect(await client.info('keyspace')).not.toContain('keys=');
});

test('a role of a fleet checks too, and a user who is denied INFO is told so', async () => {
  const { place, env } = await userWith('~* &* +@all -@dangerous');
  const { stderr } = await refusalOf(place.spawn(['run', 'wake'], { ...env, WAKEFUL_SECRET: 's'.repeat(32) }));
  expect(stderr).toMatch(/^wakeful: .*may not use the command INFO, at/m);
});

test('a Redis that says that it is older than the manual allows is refused', async () => {
  const place = Place.forThisTest();
  const { port } = new URL((await OutsideRedis.start(place)).url);
  const aged = (text) => text.replace(/(?<=redis_version:)[\d.]+/, ({ length }) => '5.0.'.padEnd(length, '7'));
  const front = createServer((client) => {
    const server = connect(port, '127.0.0.1').setEncoding('latin1');
    for (const socket of [client, server]) {
      socket.on('error', () => undefined).on('close', () => client.destroy() && server.destroy());
    }
    client.pipe(server).on('data', (text) => client.write(aged(text), 'latin1'));
  }).listen(0, '127.0.0.1');
  place.defer(() => front.close());
  await once(front, 'listening');

  const result = await refusalOf(place.spawn(UP, { REDIS_URL: `redis://127.0.0.1:${front.address().port}` }));
  expectOneLine(result, /is version 5\.0\.7+, and Wakeful needs .* Upgrade it/);
  expect(result.stderr).toContain(/needs Redis ([\d.]+ or later)/.exec(MANUAL)[1]);
});

test.each([
  ['its version', 'info\r\n$6\r\nserver'],
  ['the rights', 'wakeful:probe'],
  // ioredis and BullMQ write their own in lower case.
  ['its settings', '$4\r\nINFO'],
  ['a subscription', 'wakeful:signals:questions'],
])('a Redis that is lost at the start, while it is asked for %s, is named as the cause', async (_what, text) => {
  const place = Place.forThisTest();
  const redis = await OutsideRedis.start(place);
  redis.loseReplyTo = (chunk) => chunk.includes(text) && redis.cut();

  const running = place.spawn(['run', 'tree-monitor'], { REDIS_URL: redis.url, WAKEFUL_SECRET: 's'.repeat(32) });
  expect(await refusalOf(running)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^wakeful: Redis: The connection was lost\.\n$/m),
  });
});

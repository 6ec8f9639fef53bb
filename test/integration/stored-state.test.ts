import { chmodSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { processTable } from '../../libs/shared/platform/processes/process-table.ts';
import { dumpFolder, dumpRedis } from '../support/at-rest.ts';
import { OutsideRedis } from '../support/fleet.ts';
import { expectOneLine, Place } from '../support/place.ts';
import { EMBEDDED, expectRefusal, Service } from '../support/service.ts';

const NEWER = [JSON.stringify({ format: 3, future: true }), /has format 3.*left as it is\. Upgrade/];
const DAMAGED = ['{"format":2,"id', /is damaged\. It was left as it is/];

describe('state that is damaged or newer is refused, and left as it is', () => {
  test.each([
    [
      'secret',
      'half a secr',
      /is damaged\. It was left as it is\. Restore it from a backup, or remove both it and .*redis/,
    ],
    ['service.json', ...NEWER],
    ['service.json', DAMAGED[0], /is damaged\. It was left as it is\. Stop any Wakeful/],
    ['ledger/local/ledger.json', ...NEWER],
    ['ledger/local/ledger.json', DAMAGED[0], /is damaged\. It was left as it is\. Remove that one file/],
    [
      `ledger/local/mon_01.${processTable().bootId()}.json`,
      DAMAGED[0],
      /is damaged\. It was left as it is\. End any process that has WAKEFUL_MONITOR_ID=mon_01 /,
    ],
    ['redis/process.json', ...NEWER],
  ])('the file %s holding %s', async (file, content, message) => {
    const { place, process } = await Service.forThisTest({}, EMBEDDED);
    await process.signal('SIGTERM');
    writeFileSync(join(place.home, file), content);
    const before = dumpFolder(place.home);

    expectOneLine(await place.run(['up', '--port', '0']), message);
    expect(dumpFolder(place.home)).toEqual(before);
  });

  test("Redis's append-only file", async () => {
    const { place, process } = await Service.forThisTest({}, EMBEDDED);
    await process.signal('SIGTERM');
    const appendOnly = () => Object.entries(dumpFolder(place.home)).filter(([path]) => path.includes('appendonly'));
    const [path, content] = appendOnly().find(([, text]) => text.includes('wakeful:'));
    writeFileSync(path, content.replace('*3\r\n', 'junk'), 'latin1');
    const before = appendOnly();

    expectOneLine(await place.run(['up', '--port', '0']), /did not start \(.*append only file.*left as it is/i);
    expect(appendOnly()).toEqual(before);
  });

  test("Redis 7's files, when the program is a Redis 6", async () => {
    const place = Place.forThisTest();
    const folder = join(place.home, 'redis');
    cpSync('test/formats/1/redis', folder, { recursive: true });
    const before = dumpFolder(folder);

    // A stand-in for Redis 6, which must be asked for nothing but its version.
    const banner = 'Redis server v=6.2.5 sha=00000000:0 malloc=jemalloc-5.1.0 bits=64 build=0';
    chmodSync(place.write('redis-server', `#!/bin/sh\n[ "$1" = --version ] && echo '${banner}'\n`), 0o755);

    const refused = await place.run(['up', '--port', '0'], { PATH: `${place.work}:${place.env.PATH}` });
    expectOneLine(
      refused,
      /is Redis 6\.2\.5, and cannot read .*appendonlydir.*left as it is.*7 or later first on PATH/,
    );
    expect(dumpFolder(folder)).toEqual(before);
  });

  test.each([NEWER, DAMAGED])('a store marked %s', async (content, message) => {
    const place = Place.forThisTest();
    const { url, client } = await OutsideRedis.start(place);
    await client.set('wakeful:meta:store', content);

    expectOneLine(await place.run(['up', '--port', '0'], { REDIS_URL: url }), message);
    expect(await dumpRedis(client)).toEqual({ 'wakeful:meta:store': content });
  });

  test.each([NEWER, DAMAGED])('a watch recorded as %s, which holds up no other', async (content, message) => {
    const service = await Service.forThisTest({ retention: { endedMs: 2_000, historyMs: 2_000 } });
    const conversation = await service.open();
    const { id } = await conversation.run('true');
    const redis = service.connectToRedis();
    await redis.set(`wakeful:watch:${id}`, content);

    expectRefusal(await conversation.http('GET', `/v1/watches/${id}`), 503, 'state_unreadable', message);
    expectRefusal(await conversation.http('DELETE', `/v1/watches/${id}`), 503, 'state_unreadable', message);
    await expect.poll(() => service.process.stderr).toContain('A record is damaged or of a newer format');

    expect((await conversation.run('echo fine')).events).toEqual(['fine']);
    expect(await redis.get(`wakeful:watch:${id}`)).toBe(content);
  });
});

test('a watch of a newer format that has a wake in the inbox holds up no other watch of its conversation', async () => {
  const service = await Service.forThisTest();
  const conversation = await service.open();
  const redis = service.connectToRedis();
  const id = await conversation.start('true');
  await conversation.untilInboxHolds(1);
  await redis.set(`wakeful:watch:${id}`, NEWER[0]);

  expect((await conversation.run('echo fine')).events).toEqual(['fine']);
  expect(await redis.get(`wakeful:watch:${id}`)).toBe(NEWER[0]);
});

test('a record that fails in the middle of a sweep costs no other its deadline', async () => {
  const service = await Service.forThisTest();
  const conversation = await service.open();
  const redis = service.connectToRedis();
  const ids = [await conversation.start('true'), await conversation.start('true')].sort();
  for (const _ of ids) await conversation.take();

  const [key, other] = ids.map((id) => `wakeful:watch:${id}`);
  const damaged = (await redis.get(key)).replace(/"lines":0/, '"lines":{}');
  await redis.set(key, damaged);
  await redis.set(other, (await redis.get(other)).replace(/"dueAt":\d+/, '"dueAt":0'));
  await redis.zadd('wakeful:timers', 0, ids[0], 0, ids[1]);

  await conversation.untilWatch(ids[1], { terminalOutcome: 'unknown' });
  expect(await redis.get(key)).toBe(damaged);
});

test('every record and state file carries its format', async () => {
  const service = await Service.forThisTest({}, EMBEDDED);
  const conversation = await service.open();
  await conversation.start('echo queued; sleep 999');
  await conversation.take();
  // This makes the summary now, which the next sweep would.
  await service.operator.getHistory({});

  const stored = Object.entries(await dumpRedis(service.connectToRedis()));
  const values = stored.map(([, value]) => value?.data ?? value);
  const records = values.filter((value) => typeof value === 'string' && value.startsWith('{'));
  const files = Object.entries(dumpFolder(service.place.home)).filter(([path]) => path.endsWith('.json'));

  // The store's mark, the monitors' generation, a machine, a conversation, its summary and list of monitors, a watch
  // and a job.
  expect(records.map((json) => JSON.parse(json).format)).toEqual(Array(8).fill(2));
  // The service, Redis, the ledger and its entry.
  expect(files.map(([path]) => JSON.parse(readFileSync(path, 'utf8')).format)).toEqual(Array(4).fill(1));
});

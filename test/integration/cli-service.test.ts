import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { OutsideRedis } from '../support/fleet.ts';
import { expectOneLine, Place } from '../support/place.ts';
import { descendantsOf, isAlive, processesOf, untilGone } from '../support/processes.ts';
import { Api, EMBEDDED, Service } from '../support/service.ts';

describe('up, status and down', () => {
  test('in the foreground it says where it is, and Ctrl-C leaves nothing running', async () => {
    const place = Place.forThisTest();
    const up = place.spawn(['up', '--port', '0']);
    await expect.poll(() => up.stdout).toMatch(/^Wakeful is running at http:\/\/127\.0\.0\.1:\d+ /);

    const api = await new Api().attach(place, /http\S+/.exec(up.stdout)[0]);
    await (await api.open()).start('sleep 999 | cat');
    const everything = descendantsOf(up.pid);

    // As under npm, which passes on a signal that the terminal has already sent to the whole group.
    process.kill(-up.pid, 'SIGINT');
    expect((await up.signal('SIGINT')).code).toBe(0);
    await untilGone(everything, 1_000);
    expect(existsSync(join(place.home, 'service.json'))).toBe(false);
  });

  test('detached, it is ready when the command returns, and down stops all of it', async () => {
    const place = Place.forThisTest();
    place.defer(() => place.run(['down']));
    expectOneLine(await place.run(['status']), /not running.*wakeful up/);

    const { url, pid } = await place.json(['up', '--detach', '--port', '0']);
    const ok = { ok: true };
    expect(await place.json(['status'])).toMatchObject({
      url,
      pid,
      ready: true,
      parts: { redis: ok, watcher: ok, wake: ok },
    });
    expect((await place.run(['status'])).stdout).toMatch(/is ready.*\nwatcher +ok +local has 0 of 8 watches/s);
    const id = await (await (await new Api().attach(place, url)).open()).start('sleep 999');
    const everything = [pid, ...descendantsOf(pid)];

    expect(await place.json(['down'])).toEqual({ stopped: true });
    await untilGone(everything, 1_000);
    expect(readFileSync(join(place.home, 'wakeful.log'), 'utf8')).toContain(id);
    expect(await place.json(['down'])).toEqual({ stopped: false });
  });

  test('a second up on the same home is refused, and disturbs nothing', async () => {
    const service = await Service.forThisTest({}, EMBEDDED);
    const id = await (await service.open()).start('sleep 999');

    for (const flags of [[], ['--detach']]) {
      expectOneLine(await service.place.run(['up', '--port', '0', ...flags]), /already running.*wakeful down/);
    }
    expect(processesOf(id)).toHaveLength(1);
    expect((await service.place.json(['status'])).url).toBe(service.url);
  });

  test('of several that start together, one runs', async () => {
    const place = Place.forThisTest();
    place.defer(() => place.run(['down']));

    const results = await Promise.all([1, 2, 3].map(() => place.run(['up', '--detach', '--port', '0'])));
    expect(results.map(({ code }) => code).sort()).toEqual([0, 1, 1]);
  });

  test('a port in use is refused, and nothing stays running', async () => {
    const place = Place.forThisTest();
    const squatter = createServer().listen(0, '127.0.0.1');
    await once(squatter, 'listening');
    place.defer(() => squatter.close());

    expectOneLine(await place.run(['up', '--port', `${squatter.address().port}`]), /Port \d+ is in use.*--port/);
    expect(isAlive(JSON.parse(readFileSync(join(place.home, 'redis/process.json'), 'utf8')).pid)).toBe(false);
  });

  test('after a crash, status says that it is not running, and down signals nobody', async () => {
    const { place, process } = await Service.forThisTest({}, EMBEDDED);
    await process.signal('SIGKILL');

    const { code, stdout } = await place.run(['status', '--json']);
    expect([code, JSON.parse(stdout)]).toMatchObject([1, { url: null, ready: false }]);
    expect(await place.json(['down'])).toEqual({ stopped: false });
  });

  test('a home whose path is long, and holds spaces and quotes, works', async () => {
    const place = Place.forThisTest();
    const WAKEFUL_HOME = join(place.folder, `it's a "long" $path `.repeat(8));
    expect((await place.run(['watch', 'echo fine'], { WAKEFUL_HOME })).stdout).toContain('fine');
  });
});

describe('Redis', () => {
  test('REDIS_URL is used when set, with a warning where it would weaken a promise', async () => {
    const place = Place.forThisTest();
    const redis = await OutsideRedis.start(place);
    await redis.client.config('SET', 'maxmemory-policy', 'allkeys-lru');
    const service = await new Service().start(place, {}, { REDIS_URL: redis.url });

    expect((await (await service.open()).run('echo "[$REDIS_URL]"')).events).toEqual(['[]']);
    expect(service.process.stderr).toContain('noeviction');
    expect(existsSync(join(place.home, 'redis'))).toBe(false);

    redis.cut();
    expectOneLine(await place.run(['status']), /Not ready: redis/);
    redis.mend();
  });

  test('one that cannot be reached is named, without its password', async () => {
    const place = Place.forThisTest();
    const redis = await OutsideRedis.start(place);
    redis.cut();

    const result = await place.run(['up', '--port', '0'], { REDIS_URL: redis.url.replace('//', '//:hunter22@') });
    expectOneLine(result, /Cannot use Redis at 127\.0\.0\.1:\d+.*REDIS_URL/);
    expect(result.stderr).not.toContain('hunter22');
  });

  test('with none to be had, one message gives the install command', async () => {
    const place = Place.forThisTest();
    const env = { PATH: place.work, XDG_CACHE_HOME: join(place.folder, 'cache') };
    expectOneLine(await place.run(['up', '--port', '0'], env), /no redis-server on PATH.*install redis.*REDIS_URL/);

    symlinkSync('/bin/false', join(place.work, 'apt-get'));
    const { code, stderr } = await place.run(['watch', 'true'], env);
    expect(stderr).toMatch(/^Fetching redis-server with apt-get.*\nwakeful: .*none could be fetched \(apt-get: .*\n$/);
    expect(code).toBe(1);
  });
});

describe('bad input', () => {
  test.each([
    ['{"monitors": {"maxActiv": 3}}', /Unknown field "monitors.maxActiv".*maxActive/],
    ['{"monitors": {"coalesceMs": 5001}}', /"monitors.coalesceMs" must be at most 5000, and is 5001/],
    ['{"monitors": {},}', /not valid JSON/],
  ])('the config %s starts nothing', async (json, message) => {
    const place = Place.forThisTest();
    expectOneLine(await place.run(['up', '--config', place.write('bad.json', json)]), message);
    expect(existsSync(place.home)).toBe(false);
  });

  test.each([
    [['up', '--config', 'missing.json'], {}, /Cannot read the config file missing.json/],
    [['up', '--port', '70000'], {}, /--port.*0 to 65535/],
    [['up', '--prot', '1'], {}, /unknown option '--prot'.*--port/],
    [['up', '--port', '0'], { REDIS_URL: 'localhost:6379' }, /REDIS_URL must look like/],
    [['up', '--port', '0'], { WAKEFUL_SECRET: 'short' }, /at least 32 characters/],
    [['run', 'wake'], {}, /Set REDIS_URL and WAKEFUL_SECRET/],
    [['run', 'watcher', '--machine', '../up'], {}, /--machine must be/],
    [['token', 'root'], {}, /host, operator/],
    [['status'], { WAKEFUL_URL: 'localhost:7438' }, /WAKEFUL_URL must look like/],
  ])('%j with %j', async (args, env, message) => {
    expectOneLine(await Place.forThisTest().run(args, env), message);
  });

  test('a config in the home folder, saved with a BOM and CRLF, loads', async () => {
    const place = Place.forThisTest();
    mkdirSync(place.home);
    writeFileSync(join(place.home, 'config.json'), '\ufeff{\r\n  "monitors": { "maxActive": 3 }\r\n}\r\n');

    await place.serve(['up', '--port', '0']);
    expect((await place.json(['status'])).parts.watcher.detail).toContain('of 3 watches');
  });
});

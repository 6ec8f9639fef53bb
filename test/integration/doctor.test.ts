import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { checkNode } from '../../apps/cli/doctor/check-node.ts';
import { doctor, expectMended, KEY, newPlace, program } from '../support/doctor.ts';
import { asFirstReleased, binWith, InstalledCopy } from '../support/installed-copy.ts';
import { NODE, Place } from '../support/place.ts';
import { mountSmallDisk } from '../support/small-disk.ts';

const HOLD = 'when: [{repeats: 3}]\nthen: {action: hold, message: m}';
// No model is ever asked. If one were, it would be here.
const PROVIDERS = { own: { type: 'openai-compatible', baseUrl: 'http://127.0.0.1:9/v1', apiKeyEnv: 'OWN_KEY' } };

function monitor(place, name, keys) {
  return place.write(`.claude/monitors/${name}.md`, `---\nname: ${name}\ndescription: d\n${keys}\n---\nLook.\n`);
}

async function listen(place, handle) {
  const server = createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  place.defer(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

test('with nothing set up there are only notes, and nothing is made, fetched or started', async () => {
  const place = newPlace();
  const before = readdirSync(place.folder);
  const { faults, lines } = await doctor(place, { XDG_CACHE_HOME: join(place.folder, 'cache') });

  expect(faults).toEqual([]);
  expect(lines).toMatch(
    /ok node .* redis .* home .*ok config .*note service .*note hosts .* sandbox .*note notify .*note monitors/s,
  );
  expect(readdirSync(place.folder)).toEqual(before);
});

test('a Node that is too old is a fault', () => {
  expect(['18.20.8', '20.9.0', '20.20.0', '100.0.0'].map((version) => checkNode(version)[0].state)).toEqual([
    ...['fault', 'fault', 'ok', 'ok'],
  ]);
});

test('broken files hide no other check, and each is mended', async () => {
  const place = newPlace();
  await place.json(['install', 'claude-code']);
  await place.json(['token', 'host']);
  chmodSync(join(place.home, 'secret'), 0o644);
  place.write('../home/service.json', '{');
  place.write('../home/ledger/local/ledger.json', '{');
  place.write('../home/config.json', `{ "notify": [{ "type": "webhook", "url": "http://127.0.0.1:9/${KEY}" },] }`);
  place.write('.claude/settings.json', '\ufeff{ "disableAllHooks": true }');
  const sound = readFileSync(
    monitor(place, 'typo', 'when: [{repeats: 3}]\nthen: {action: inject, message: m}'),
    'utf8',
  );
  monitor(place, 'typo', 'wen: 3');
  monitor(place, 'case', 'when: [{tool: bash}]\nthen: {action: inject, message: m}');

  await expectMended(
    place,
    [
      ...[/^home: Other users.*secret/, /^home: .*service.json is damaged/, /^home: .*ledger.json/],
      ...[/^config: .*not valid JSON/, /^claude-code: .*disableAllHooks/],
      ...[/^monitors: .*typo.md:4/, /^monitors: case: It is blind in Claude Code/],
    ],
    {
      edits: { 'config.json': '{}', 'settings.json': '{}', 'typo.md': sound, 'case.md': sound.replace('typo', 'case') },
    },
  );
});

test('what a monitor depends on is a fault: a host, a key, and a place to tell', async () => {
  const place = newPlace({ providers: PROVIDERS });
  monitor(place, 'holder', HOLD);
  monitor(place, 'judge', 'model: own/m');
  let posts = 0;
  const url = `http://${await listen(place, (_, response) => response.end(`${posts++}`))}/${KEY}`;

  const edits = { 'config.json': JSON.stringify({ providers: PROVIDERS, notify: [{ type: 'webhook', url }] }) };
  const expected = [/^hosts: None/, /^notify: .*nobody hears of holder/, /^monitors: judge .*this shell.*OWN_KEY/];
  await expectMended(place, expected, { value: 'pi', edits });
  expect(posts).toBe(0);
});

test("the keys that count are the running service's, also at WAKEFUL_URL", async () => {
  const place = newPlace({ providers: PROVIDERS, notify: [{ type: 'slack', urlEnv: 'HOOK' }] });
  await place.json(['install', 'pi']);
  monitor(place, 'judge', 'model: own/m');
  const { url } = await place.json(['up', '--detach']);

  const env = { OWN_KEY: KEY, HOOK: `http://127.0.0.1:9/${KEY}`, WAKEFUL_URL: url };
  await expectMended(place, [/^notify: slack HOOK is failing/, /^monitors: .*running service.*OWN_KEY/], { env });
  expect((await doctor(place)).lines).toMatch(
    /ok notify .*ok monitors judge asks own\/m, and the running service has/s,
  );

  await expectMended(place, [/^service: /], { env: { WAKEFUL_SECRET: `${KEY}-and-is-another` } });

  const other = { WAKEFUL_URL: url, WAKEFUL_HOME: join(place.folder, 'other') };
  const { token } = await place.json(['token', 'operator']);
  await expectMended(place, [/^service: There is no secret/], { env: other, value: token });
  expect(existsSync(other.WAKEFUL_HOME)).toBe(false);
});

test('a service that never answers is a fault, and the other checks are made', async () => {
  const place = newPlace();
  const env = { WAKEFUL_URL: `http://${await listen(place, () => undefined)}`, WAKEFUL_TOKEN: KEY };
  const { faults, lines } = await doctor(place, env);

  expect(faults).toMatchObject([{ check: 'service', text: expect.stringContaining('no answer in time') }]);
  expect(lines).toMatch(/ok node .*note monitors/s);
});

test('adapters, a service and a unit of another install are found, also once it has gone', async () => {
  const place = newPlace({});
  program(place, 'systemctl', `exec '${NODE}' '${resolve('test/support/systemctl.js')}' "$@"`);
  const copy = new InstalledCopy(place);
  await copy.run('service', 'install');
  await copy.run('install', 'pi', '--project');
  await copy.run('install', 'claude-code');
  asFirstReleased('claude-code', join(place.folder, '.claude/skills/wakeful'), copy);

  expect((await doctor(place)).lines).toMatch(/fault unit .*another install.*fault pi .*another install/s);
  expect(await copy.run('doctor')).toMatch(/note +claude-code .*earlier version.*No fault/s);

  utimesSync(copy.main, 1, 1);
  expect((await place.launch([copy.node, copy.main, 'doctor']).exited).stdout).toMatch(
    /fault +service .*replaced since/,
  );
  rmSync(copy.prefix, { recursive: true });

  const { faults, lines } = await doctor(place);
  expect(lines).toMatch(/note pi .*finds this install/);
  expect(faults[0].fix).toBe('wakeful service install');
  await expectMended(place, [/^service: .*another install/, /^unit: .*not there/, /^claude-code: .*does not point/]);
});

test("under a unit, a key goes in the unit's file", async () => {
  const place = newPlace({ providers: PROVIDERS });
  program(place, 'systemctl', `exec '${NODE}' '${resolve('test/support/systemctl.js')}' "$@"`);
  const { path } = await place.json(['install', 'claude-code']);
  rmSync(join(path, 'hooks/hooks.json'));
  monitor(place, 'judge', 'model: own/m');
  await place.json(['service', 'install']);

  await expectMended(place, [/^claude-code: .*hooks.json/, /^monitors: .*OWN_KEY/], { env: { OWN_KEY: KEY } });
});

test('a Redis that cannot be used is a fault, and its password is not shown', async () => {
  const place = newPlace();
  const env = { REDIS_URL: `redis://user:${KEY}@${await listen(place, () => undefined)}` };
  await expectMended(place, [/^redis: Cannot use Redis at 127.0.0.1/], { env, value: '' });

  program(place, 'redis-server', 'echo Redis server v=5.0.7');
  expect((await doctor(place)).faults).toMatchObject([{ check: 'redis', text: expect.stringContaining('5.0.7') }]);
});

test('a disk with no room is a fault', async () => {
  const place = Place.forThisTest();
  place.env.PATH = `${binWith(join(place.folder, 'bin'))}:${place.env.PATH}`;
  const env = { WAKEFUL_HOME: join((await mountSmallDisk(place)).folder, 'home') };
  await expectMended(place, [/^home: .* 8 MiB free/], { env, value: place.home });
});

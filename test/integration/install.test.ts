import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { asFirstReleased } from '../support/installed-copy.ts';
import { expectOneLine, Place } from '../support/place.ts';

function filesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(
    files.map((file) => join(file.parentPath, file.name)).map((path) => [path, readFileSync(path, 'utf8')]),
  );
}

describe.each([
  ['pi', '.pi/agent', '.pi', 'extensions/wakeful', 'PI_CODING_AGENT_DIR'],
  ['claude-code', '.claude', '.claude', 'skills/wakeful', 'CLAUDE_CONFIG_DIR'],
])('install %s', (host, users, projects, own, variable) => {
  test("it can be repeated and removed, and touches none of the user's files", async () => {
    const place = Place.forThisTest();
    place.write(`../${users}/settings.json`, '{ "theme": "dark" } // as typed');
    place.write('../home/config.json', '{ "monitors": { "maxActive": 3 } }');
    const before = filesIn(place.folder);

    const path = join(place.folder, users, own);
    expect(await place.json(['install', host])).toEqual({ host, path, installed: true });
    const installed = filesIn(place.folder);
    expect(installed).toMatchObject(before);

    await place.json(['install', host]);
    expect(filesIn(place.folder)).toEqual(installed);

    expect(await place.json(['install', host, '--remove'])).toEqual({ host, path, installed: false });
    expect(filesIn(place.folder)).toEqual(before);
    expect((await place.run(['install', host, '--remove'])).stdout).toContain('nothing to remove');
  });

  test('in a project it leaves nothing to commit, and writes no token', async () => {
    const place = Place.forThisTest();
    const git = (...args) => execFileSync('git', args, { cwd: place.work, env: place.env, encoding: 'utf8' });
    git('init', '-q');
    const { token } = await place.json(['token', 'host'], { WAKEFUL_SECRET: 's'.repeat(32) });

    const { path } = await place.json(['install', host, '--project'], {
      WAKEFUL_TOKEN: token,
      WAKEFUL_SECRET: 's'.repeat(32),
    });
    expect(path).toBe(join(place.work, projects, own));
    expect(git('status', '--porcelain')).toBe('');
    expect(JSON.stringify(filesIn(path))).not.toMatch(new RegExp(`${token}|s{32}`));
  });

  test("it follows the host's own variable for its folder", async () => {
    const place = Place.forThisTest();
    await place.json(['install', host], { [variable]: join(place.folder, 'else where') });
    expect(existsSync(join(place.folder, 'else where', own))).toBe(true);
  });

  test('removing it takes the folders that it made, and none that the user had or has used since', async () => {
    const place = Place.forThisTest();
    const change = (...flags) => place.json(['install', host, '--project', ...flags]);
    const left = () => readdirSync(place.work, { recursive: true }).sort();

    await change();
    await change();
    await change('--remove');
    expect(left()).toEqual([]);

    await change();
    place.write(`${projects}/mine.txt`);
    await change('--remove');
    expect(left()).toEqual([projects, `${projects}/mine.txt`]);

    mkdirSync(join(place.work, projects, own, '..'));
    const before = left();
    await change();
    await change('--remove');
    expect(left()).toEqual(before);
  });

  test('a folder of the first releases can be replaced, and removed', async () => {
    const place = Place.forThisTest();
    const { path } = await place.json(['install', host]);
    const fresh = Object.keys(filesIn(path));

    asFirstReleased(host, path);
    writeFileSync(join(path, 'no-longer-written.js'), '');
    await place.json(['install', host]);
    expect(Object.keys(filesIn(path))).toEqual(fresh);

    asFirstReleased(host, path);
    await place.json(['install', host, '--remove']);
    expect(existsSync(path)).toBe(false);
  });

  test('a folder of that name which is not ours is left as it is', async () => {
    const place = Place.forThisTest();
    place.write(`${projects}/${own}/mine.txt`, 'mine');

    for (const flags of [[], ['--remove']]) {
      expectOneLine(await place.run(['install', host, '--project', ...flags]), /was left as it is/);
    }
    expect(Object.values(filesIn(place.work))).toEqual(['mine']);
  });
});

test('it raises the limits of a config that sets neither, and says so', async () => {
  const place = Place.forThisTest();
  const config = join(place.home, 'config.json');
  const install = (...flags) => place.run(['install', 'pi', ...flags]);

  await install('--remove');
  expect(existsSync(config)).toBe(false);
  expect((await install()).stdout).toMatch(/maxActivePerConversation to 8 and monitors.maxActive to 64/);
  await install('--remove');
  expect(JSON.parse(readFileSync(config, 'utf8'))).toEqual({
    monitors: { maxActivePerConversation: 8, maxActive: 64 },
  });

  const linked = place.write('dotfiles.json', '{\n\t"notify":  [],\n}');
  chmodSync(linked, 0o640);
  rmSync(config);
  symlinkSync(linked, config);
  expect(await install()).toMatchObject({ code: 0, stderr: expect.stringMatching(/left as it is.*not valid JSON/) });
  expect(place.read('dotfiles.json')).toBe('{\n\t"notify":  [],\n}');

  place.write('dotfiles.json', '{\n\t"notify":  []\n}');
  await install();
  expect(place.read('dotfiles.json')).toMatch(/^{\n\t"monitors": {.*64 },\n\t"notify": {2}\[]\n}$/);
  expect([statSync(linked).mode & 0o777, lstatSync(config).isSymbolicLink()]).toEqual([0o640, true]);
});

test('an unknown host is refused, with the choices', async () => {
  expectOneLine(await Place.forThisTest().run(['install', 'emacs']), /pi, claude-code/);
});

test.each([
  ['for the user', [], 'else where/opencode'],
  ['for a project', ['--project'], 'work/.opencode'],
])(
  'install opencode %s writes a plugin with no path in it, and removing it leaves nothing',
  async (_for, flags, own) => {
    const place = Place.forThisTest();
    const env = { XDG_CONFIG_HOME: join(place.folder, 'else where') };
    const { path } = await place.json(['install', 'opencode', ...flags], env);
    expect(path).toBe(join(place.folder, own, 'plugins/wakeful'));
    expect(readFileSync(`${path}.js`, 'utf8')).not.toMatch(/['"]\//);

    await place.json(['install', 'opencode', '--remove', ...flags], env);
    expect(existsSync(join(place.folder, own))).toBe(false);
  },
);

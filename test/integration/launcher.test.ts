import { chmodSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { launcherCommand, launcherScript } from '../../apps/cli/install/launcher.ts';
import { binWith } from '../support/installed-copy.ts';
import { MAIN, NODE, Place } from '../support/place.ts';

const FOUND = { code: 0, stdout: `${realpathSync(NODE)}\n${MAIN}\n`, stderr: '' };
const GONE = { node: "/gone/it's $HOME/node", main: '/gone/main.js' };

function launcherIn(place, runtime, shell) {
  const target = { folder: place.folder, forProject: false, installCommand: 'wakeful install pi' };
  writeFileSync(join(place.folder, 'wakeful.sh'), launcherScript(target, runtime));
  const command = shell ? [shell, join(place.folder, 'wakeful.sh')] : launcherCommand(place.folder);
  return (args, env) => place.launch([...command, ...args], env).exited;
}

function script(path, body) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`);
  chmodSync(path, 0o755);
  return dirname(path);
}

test("Wakeful is the host's own child, with the host's variables and arguments", async () => {
  const place = Place.forThisTest();
  const main = place.write(
    'show.js',
    'console.log(JSON.stringify([process.ppid, process.argv.slice(2), process.env]))',
  );
  const run = launcherIn(place, { node: NODE, main });
  const env = { 'BASH_FUNC_cd%%': '() { exit 9; }', 'a.b': '1', main: 'mine', PATH: '.' };

  const [parent, args, got] = JSON.parse((await run(['a b', '*'], { ...env, WAKEFUL_HOST_PWD: '/start' })).stdout);
  expect([parent, args]).toEqual([process.pid, ['a b', '*']]);
  expect(got).toMatchObject({ ...env, PWD: '/start' });
  expect(JSON.parse((await run([], { WAKEFUL_HOST_PWD: '' })).stdout)[2]).not.toHaveProperty('PWD');
});

test.each([undefined, '/bin/sh'])('it passes over an old Node, and sees through shims (%s)', async (shell) => {
  const place = Place.forThisTest();
  const old = script(join(place.folder, 'old/node'), 'echo v20.9.0');
  script(join(place.folder, 'shims/node'), `'${NODE}' "$@"`);
  const shims = script(join(place.folder, 'shims/wakeful'), `node '${MAIN}' "$@"`);

  const run = launcherIn(place, { ...GONE, node: join(old, 'node') }, shell);
  expect(await run(['--find'], { PATH: `${old}:${shims}` })).toEqual(FOUND);
  expect(await run(['--session-start'], { PATH: `${old}:${shims}` })).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(JSON.parse((await run(['--session-start'], { PATH: old })).stdout).systemMessage).toMatch(
    /not guarding.*Install Node, run "wakeful install pi"/,
  );
});

test("after Homebrew's upgrade it takes the formula's current Node, which need not be on PATH", async () => {
  const place = Place.forThisTest();
  const current = join(binWith(join(place.folder, 'opt/node@22/bin'), ['node']), 'node');
  const run = launcherIn(place, { node: join(place.folder, 'Cellar/node@22/22.1.0/bin/node'), main: MAIN });
  expect((await run(['--find'], { PATH: '' })).stdout).toBe(`${current}\n${MAIN}\n`);
});

test.each([undefined, '/bin/sh'])('it runs nothing from the project, or by a relative path (%s)', async (shell) => {
  const place = Place.forThisTest();
  const [project, link] = [place.work, join(place.folder, 'link')];
  const folders = ['bin', 'below', 'below/bin', '../node_modules/.bin'].map((name) => join(project, name));
  for (const folder of folders) {
    for (const name of ['node', 'wakeful']) script(join(folder, name), `echo ran > '${project}/below/ran'`);
  }
  place.write('.git/HEAD');
  symlinkSync(folders[0], link);
  place.work = join(project, 'below');

  const run = launcherIn(place, GONE, shell);
  const PATH = ['', '.', 'bin', link, ...folders, ''].join(':');
  expect(await run(['status'], { PATH })).toMatchObject({ code: 1, stderr: expect.stringContaining('not guarding') });

  const own = binWith(join(place.folder, '.nvm/bin'));
  expect(await run(['--find'], { PATH: `${PATH}:${own}` })).toEqual(FOUND);
  expect(place.read('ran')).toBe('');

  // The user's home folder is no project.
  place.work = place.folder;
  expect(await run(['--find'], { PATH: own })).toEqual(FOUND);
});

import { homedir } from 'node:os';
import { expect, test } from 'vitest';
import { shellRequests } from './shell-requests.ts';

const PROJECT = { directory: '/srv/shop/api', worktree: '/srv/shop' };

const patternsOf = (wanted, script, workdir, project = PROJECT) =>
  shellRequests(script, workdir, project).find(({ permission }) => permission === wanted)?.patterns ?? [];

test.each([
  ['cd web && npm test | tee log', ['npm test', 'tee log']],
  ['git commit -m "a b" > out', ['git commit -m "a b" > out', 'git commit -m a b']],
  ['until [ -e go ]; do sleep 1; done; A=1', ['sleep 1']],
  ['for f in $(ls); do if ! rm $f; then exit; fi; done', ['ls', 'rm $f', 'exit']],
  ['function f { rm x; }; case $1 in a) rm y;; esac', ['rm x', 'rm y']],
  ['A=1 make', ['A=1 make']],
  ['cat <<END\nsay "hi" $(rm x)\nEND', ['cat <<END', 'cat', 'rm x']],
  ["echo $'it\\'s'; rm x", ["echo $'it\\'s'", "echo it\\'s", 'rm x']],
])('the commands of %j', (script, patterns) => {
  expect(patternsOf('bash', script)).toEqual(patterns);
});

test.each([
  ['cat ../web/a; tail -f /nowhere/log', undefined, []],
  ['cp -r a /nowhere/b/c', undefined, ['/nowhere/b/*']],
  ['rm /nowhere/logs/a*.txt', undefined, ['/nowhere/logs/*']],
  ['cat ~/no-such-file', undefined, [`${homedir()}/*`]],
  ['make', '../../shop-2', ['/srv/shop-2/*']],
])('the outside folders of %j in %j', (script, workdir, folders) => {
  expect(patternsOf('external_directory', script, workdir)).toEqual(folders);
});

test('outside a repository, only the folder itself is the project', () => {
  const project = { ...PROJECT, worktree: '/' };
  expect(patternsOf('external_directory', 'cat ../web/a', undefined, project)).toEqual(['/srv/shop/web/*']);
});

test('"always" allows no more than the very commands', () => {
  expect(shellRequests('make; rm *', undefined, PROJECT)).toMatchObject([{ always: ['make'] }]);
});

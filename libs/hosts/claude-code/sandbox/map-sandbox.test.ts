import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { readLaunch } from '../launch.ts';
import { WatchPermissions, watchSandboxIn } from '../watch-permissions.ts';
import { mapSandbox } from './map-sandbox.ts';

let home: string;
const at = (name) => join(home, name);

function write(name, content = '') {
  mkdirSync(dirname(at(name)), { recursive: true });
  writeFileSync(at(name), typeof content === 'string' ? content : JSON.stringify(content));
  return at(name);
}

beforeEach(() => {
  home = realpathSync(mkdtempSync(join(tmpdir(), 'wakeful-test-')));
  for (const name of ['work/.git/HEAD', 'work/.env', 'work/a/b/.env', 'work/a/x.pem', 'cache/a', 'other/a'])
    write(name);
  vi.stubEnv('HOME', home);
  for (const name of ['CLAUDE_CONFIG_DIR', 'CLAUDE_CODE_SUBPROCESS_ENV_SCRUB']) vi.stubEnv(name, undefined);
});

afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

const PATHS = {
  user: '.claude/settings.json',
  project: 'work/.claude/settings.json',
  managed: 'etc/managed-settings.json',
};
const layer = (source, ...versions) => ({ source, path: PATHS[source] && at(PATHS[source]), versions });
const files = (filesystem) => ({ sandbox: { filesystem } });
const CACHE = files({ allowWrite: ['~/cache'] });

function map(layers = [], { args = [], platform = 'linux', ...facts } = {}) {
  const project = at('work');
  const usual = { startFolder: project, project, projects: [project], cwd: project, configFolders: [at('.claude')] };
  const all = [layer('project', { sandbox: { enabled: true } }), ...layers];
  return mapSandbox(
    { ...usual, layers: all, launch: readLaunch(['claude', ...args]), blocksReads: false, ...facts },
    platform,
  );
}

/** What these layers add to a list, relative to the home folder. */
function added(list, ...args) {
  const usual = map().sandbox[list];
  const paths = map(...args).sandbox[list].filter((path) => !usual.includes(path));
  return paths.map((path) => path.replace(`${home}/`, ''));
}

test('by default only the project can be written, less what is obeyed outside, and keys are hidden', () => {
  write('work/a/b/.BASHRC');
  write('work/node_modules/.bashrc');
  symlinkSync('../cache', join(dirname(write('work/.claude/settings.json')), 'skills'));
  const { sandbox } = map();

  expect(sandbox).toMatchObject({ writableRoots: [at('work')], network: 'none', denyUserNamespaces: true });
  const names = ['.git', '.claude', '.claude/skills', '.mcp.json', '.zshrc', 'a/b/.BASHRC'];
  expect(sandbox.denyWrite).toEqual(expect.arrayContaining(names.map((name) => at(`work/${name}`))));
  expect(sandbox.denyWrite).not.toContain(at('work/node_modules/.bashrc'));
  expect(sandbox.denyRead).toEqual(expect.arrayContaining(['.ssh', '.aws', '.claude'].map(at)));
});

describe('a denied path', () => {
  test.each([
    ['project', './a', ['work/a']],
    ['user', 'a', ['.claude/a']],
    ['user', '~/other/**', ['other']],
    ['user', '/srv/keys/', ['/srv/keys']],
    ['user', '//srv/keys', ['/srv/keys']],
    ['flag', 'missing', ['work/missing']],
    ['project', '**/.env', ['work/.env', 'work/a/b/.env']],
    ['project', '*/?.pe[mn]', ['work/a/x.pem']],
    ['project', '*.pem', []],
  ])('in the %s settings, %s is %j', (source, entry, paths) => {
    expect(added('denyRead', [layer(source, files({ denyRead: [entry] }))])).toEqual(paths);
  });

  test.each([
    ['Read(/a)', 'denyRead', ['.claude/a']],
    ['Read(./a/**)', 'denyRead', ['work/a']],
    ['Read(//srv)', 'denyRead', ['/srv']],
    ['Edit(a)', 'denyWrite', ['work/a']],
    ['Edit(a)', 'denyRead', []],
    ['Bash(a)', 'denyWrite', []],
  ])("the user's rule %s adds to %s %j", (rule, list, paths) => {
    expect(added(list, [layer('user', { permissions: { deny: [rule] } })])).toEqual(paths);
  });

  test('is found through links, also in a loop, and in a project whose name looks like a pattern', () => {
    write('[w]*/a');
    symlinkSync('../work', at('[w]*/link'));
    symlinkSync('../[w]*', at('work/back'));
    const layers = [layer('flag', files({ denyRead: ['**/*.pem'] }))];
    expect(added('denyRead', layers, { projects: [], project: at('[w]*'), cwd: at('[w]*') })).toEqual(['work/a/x.pem']);
  });
});

describe('a folder is opened', () => {
  test.each([
    ["by the user's settings", () => [[layer('user', CACHE)]]],
    ['by --add-dir', () => [[], { args: ['--add-dir', '../cache', '../missing'] }]],
    ['by additionalDirectories', () => [[layer('flag', { permissions: { additionalDirectories: [at('cache')] } })]]],
    ['by the managed file alone', () => [[layer('managed', CACHE), layer('user', files({ allowWrite: ['~/other'] }))]]],
  ])('%s', (_how, args) => {
    expect(added('writableRoots', ...args())).toEqual(['cache']);
  });

  test.each([
    ["by a project's settings", () => [[layer('project', CACHE)]]],
    ['by a file that Claude Code may not have reloaded', () => [[layer('user', {}, CACHE)]]],
    ['by a flag that a later one replaces', () => [[layer('flag', CACHE), layer('flag', {})]]],
    ['under managed settings', () => [[layer('user', CACHE), layer('managed', { sandbox: {} })]]],
    ['under --managed-settings', () => [[layer('flag', CACHE)], { args: ['--managed-settings', '{}'] }]],
    ['by a pattern', () => [[layer('user', files({ allowWrite: ['~/cache*'] }))]]],
  ])('not %s, and the note says so', (_how, args) => {
    expect(added('writableRoots', ...args())).toEqual([]);
    expect(map(...args()).note).toContain('do not widen it: allowWrite "~/cache');
  });

  test("for reading by allowRead, but never a credential file or Claude Code's own folder", () => {
    const names = ['.aws/a', '.claude/a', 'token'].map((name) => write(name));
    const sandbox = {
      filesystem: { allowRead: ['~/.aws', ...names.slice(1)] },
      credentials: { files: [{ path: '~/token' }] },
    };
    const layers = [layer('user', { sandbox })];

    expect(added('allowRead', layers)).toEqual(['.aws']);
    expect(map(layers).sandbox.denyRead).not.toContain(at('.aws'));
    expect(added('denyRead', layers)).toEqual(['token']);
  });
});

test('a masked variable is hidden, as a denied one is', () => {
  const envVars = [
    { name: 'A', mode: 'deny' },
    { name: 'B', mode: 'mask', injectHosts: ['example.com'] },
  ];
  expect(map([layer('user', { sandbox: { credentials: { envVars } } })]).hiddenVariables).toEqual(['A', 'B']);
});

test.each([
  [{ sandbox: { newLimit: true } }, {}, /"sandbox.newLimit" in .*settings.json/],
  [files({ deny: ['a'] }), {}, /"sandbox.filesystem.deny"/],
  [files({ denyRead: 'a' }), {}, /"sandbox.filesystem.denyRead".*expected array/],
  [files({ denyRead: ['*.{pem,key}'] }), {}, /"\*.\{pem,key\}", since it has a brace/],
  [files({ denyRead: Array.from({ length: 1_001 }, (_, index) => `/${index}`) }), {}, /over 1000 paths/],
  [{ permissions: { workingDirectoriesExclude: ['/a'] } }, {}, /workingDirectoriesExclude/],
  [{ env: { HOME: '/a' } }, {}, /"env.HOME"/],
  [{ env: { CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: '1' } }, {}, /ENV_SCRUB/],
  [{}, { platform: 'darwin' }, /needs Linux/],
  [{}, { doubt: 'A helper gives the rules.' }, /not known. A helper gives the rules\.$/],
])('what cannot be mapped is refused with its reason: %#', (settings, facts, reason) => {
  expect(map([layer('user', settings)], facts)).toEqual({ state: 'refused', reason: expect.stringMatching(reason) });
});

describe.runIf(process.platform === 'linux')('in a session', () => {
  const hook = (fields) => ({ hook_event_name: 'UserPromptSubmit', cwd: at('work'), ...fields });
  const start = () => new WatchPermissions(readLaunch(['claude']), at('work'), at('work'));

  test('a limit holds at once, and is lifted only when Claude Code has reloaded', () => {
    const permissions = start();
    const roots = () => permissions.sandbox(at('work')).sandbox?.writableRoots;
    const reload = (path) => permissions.note(hook({ hook_event_name: 'ConfigChange', file_path: path }));
    expect(watchSandboxIn(at('work'))).toEqual({ state: 'off' });

    const path = write(PATHS.user, { sandbox: { ...CACHE.sandbox, enabled: true } });
    expect(roots()).toEqual([at('work')]);
    reload(path);
    expect(roots()).toEqual([at('cache'), at('work')]);

    rmSync(path);
    expect(roots()).toEqual([at('work')]);
    reload(path);
    expect(roots()).toBeUndefined();
  });

  test('the writable folder moves with the session, and not with its shell', () => {
    write(PATHS.user, { sandbox: { enabled: true } });
    const permissions = start();
    const rootsAfter = (transcripts, folder) => {
      permissions.note(hook({ transcript_path: at(`.claude/projects/${transcripts}/a.jsonl`), cwd: at(folder) }));
      return permissions.sandbox(at(folder)).sandbox.writableRoots;
    };

    expect(rootsAfter('work', 'work/.git')).toEqual([at('work')]);
    expect(rootsAfter('other', 'other')).toEqual([at('other')]);
    expect(rootsAfter('work', 'work')).toEqual([at('work')]);
  });
});

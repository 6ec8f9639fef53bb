import { describe, expect, test } from 'vitest';
import { readLaunch } from './launch.ts';
import { judge, reasonToWithhold } from './shell-rules.ts';

const rulesOf = (settings, args = [], env = {}) => ({
  launch: readLaunch(['claude', ...args]),
  settings: [settings],
  env,
});
const denying = (...deny) => rulesOf({ permissions: { deny } });

describe('a deny rule', () => {
  test.each([
    ['Bash(rm *)', 'rm -rf x'],
    ['Bash(rm *)', 'rm'],
    ['Bash(rm:*)', 'true&&rm x'],
    ['Bash(rm *)', 'while :; do\n\trm x; done'],
    ['Bash(rm *)', 'echo $(rm x)'],
    ['Bash(rm *)', "A=1 timeout 5 'r'\\m x"],
    ['Bash(git push *)', 'git  \\\n push origin'],
    ['Bash(git * main)', 'git push origin main'],
    ['Bash(* --force)', 'git push --force'],
    ['Bash(curl*)', 'curlie x'],
    ['Bash(npm publish)', 'npm publish'],
    ['Bash(echo "a" > *)', 'echo a>b'],
  ])('%s denies %j', (rule, command) => {
    expect(judge(command, denying(rule))).toEqual({ decision: 'deny', reason: expect.stringContaining(rule) });
  });

  test.each([
    ['Bash(rm *)', 'rmdir x; farm y'],
    ['Bash(git push *)', 'git pull'],
    ['Bash(git * main)', 'git push origin maintenance'],
    ['WebFetch(domain:rm)', 'rm x'],
    ['Read(./.env)', 'tail -f app.log'],
  ])('%s leaves %j to Claude Code', (rule, command) => {
    expect(judge(command, denying(rule))).toBeUndefined();
  });

  test.each([
    ['Read(./.env)', 'tail -f .env'],
    ['Read(~/.ssh/**)', 'cat $HOME/.ssh/id'],
    ['Edit(//etc/**/*.conf)', 'cd /etc; tee a.conf'],
  ])('%s has the user asked about %j', (rule, command) => {
    expect(judge(command, denying(rule))).toMatchObject({ decision: 'ask' });
  });

  test('may come from a flag, and outranks an ask rule', () => {
    const rules = rulesOf({ permissions: { ask: ['Bash(git *)'] } }, [
      '--disallowed-tools',
      'Edit,Bash(git push *) Write',
    ]);
    expect(judge('git push x', rules)).toMatchObject({ decision: 'deny' });
    expect(judge('git log', rules)).toMatchObject({ decision: 'ask' });
  });
});

test.each([
  ['Bash', 'ask'],
  ['Edit|Bash', 'ask'],
  ['^Ba.*', 'ask'],
  ['Bash|mcp__plugin_wakeful_wakeful__Monitor', undefined],
  ['Edit', undefined],
  ['*', undefined],
  [undefined, undefined],
  ['(', undefined],
])('under a hook that matches %j, the decision is %j', (matcher, decision) => {
  expect(judge('ls', rulesOf({ hooks: { PreToolUse: [{ matcher }] } }))?.decision).toBe(decision);
});

test.each([
  ['Bash|mcp__plugin_wakeful_wakeful__Monitor', 'ask'],
  ['Bash|mcp__plugin_wakeful_wakeful__MonitorInput', undefined],
])('under a hook that matches %j, the decision on input is %j', (matcher, decision) => {
  expect(judge('ls\n', rulesOf({ hooks: { PreToolUse: [{ matcher }] } }), 'MonitorInput')?.decision).toBe(decision);
});

describe('watches', () => {
  test.each([
    denying('Bash'),
    denying('Bash(*)'),
    denying('*'),
    denying('mcp__plugin_wakeful_wakeful__Monitor'),
    rulesOf({}, ['--disallowedTools=Edit,Bash']),
    rulesOf({}, ['--model', 'm', '--unknown', '--tools', '']),
    rulesOf({}, ['--restricted']),
    rulesOf({}, ['--tools', 'default,Read']),
    rulesOf({}, ['--tools', 'default', '!Bash']),
    rulesOf({}, ['--tools', 'Read', '--append-system-prompt', '--tools=Bash']),
    rulesOf({ env: { CLAUDE_CODE_SHELL_PREFIX: 'jail' } }),
    rulesOf({}, [], { CLAUDE_CODE_SHELL_PREFIX: 'jail' }),
  ])('are withheld in case %#', (rules) => {
    expect(reasonToWithhold(rules)).toBeDefined();
  });

  test.each([
    denying('Bash(rm *)', 'BashOutput', 'Monitor'),
    rulesOf({}, ['--tools', 'default']),
    rulesOf({}, ['--restricted', '--tools', 'Read', 'Bash']),
    rulesOf({ sandbox: { enabled: true } }),
  ])('are offered in case %#', (rules) => {
    expect(reasonToWithhold(rules)).toBeUndefined();
  });
});

test.each([
  [['-p', 'Go.'], true],
  [['-cp', 'Go.'], true],
  [['--model', 'm', '--print'], true],
  [['-p', '--input-format', 'stream-json'], false],
  [['Explain -p'], false],
])('claude %j exits after one turn: %j', (args, isOneShot) => {
  expect(readLaunch(['claude', ...args])).toMatchObject({ isOneShot });
});

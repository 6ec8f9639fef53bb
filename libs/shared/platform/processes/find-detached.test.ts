import { expect, test } from 'vitest';
import { darwinTable, parse, parseMarks } from './darwin-table.ts';
import { selectOwn } from './find-detached.ts';

const TRACE = { watchId: 'mon_1', pipes: ['pipes-a/0'] };
const entry = (pid, fields) => ({ pid, parent: 1, group: pid, session: pid, startTime: '7', pipes: [], ...fields });
const SHELL = entry(10);

test.each([
  ['has the id', [entry(20, { watchId: 'mon_1' })], [20]],
  ['has nothing to know it by', [entry(20)], []],
  ['has a longer id', [entry(20, { watchId: 'mon_12' })], []],
  ['prints to the pipe', [entry(20, { pipes: ['pipes-a/0'] }), entry(21, { pipes: ['pipes-a/1'] })], [20]],
  ['descends from the shell', [entry(21, { parent: 20 }), entry(20, { parent: 10 })], [20, 21]],
  ['is an orphan in its session', [entry(20, { watchId: 'mon_1' }), entry(21, { session: 20 })], [20, 21]],
  ['only leads a session that it is in', [entry(20), entry(21, { session: 20, watchId: 'mon_1' })], [21]],
  ['has another id', [entry(20, { parent: 10, watchId: 'mon_2', pipes: ['pipes-a/0'] })], []],
  ['is a service, or its child', [entry(20, { parent: 10, watchId: '' }), entry(21, { parent: 20 })], []],
  ['shares a session with no watch', [entry(20, { parent: 10 }), entry(21, { session: 20, watchId: '' })], []],
  ['was found earlier', [entry(30)], [30]],
  ['has the pid of one found earlier', [entry(30, { startTime: '8' }), entry(31, { parent: 30 })], []],
])('a process that %s', (_, candidates, expected) => {
  const own = selectOwn(TRACE, candidates, { members: [SHELL], earlier: [entry(30)] }, (marks) => marks);
  expect(own.map(({ pid }) => pid).sort()).toEqual(expected);
});

test("macOS's table gives parents, and start times in their order", () => {
  const entries = parse(
    [
      '    1     0     1 Ss   Wed Dec 31 23:59:59 2025    ',
      '99998     1 99998 S<s+ Fri Jan  9 01:00:00 2026    ',
      '  502   501   502 Z+   Sat Jan 10 09:00:00 2026    ',
    ].join('\n'),
  );

  expect(entries[2]).toMatchObject({ pid: 502, parent: 501, session: 502, zombie: true });
  expect(entries.map(({ startTime }) => darwinTable.startOrder(startTime))).toEqual(
    ['2025-12-31T23:59:59Z', '2026-01-09T01:00:00Z', '2026-01-10T09:00:00Z'].map(Date.parse),
  );
});

test('on macOS an argument does not pass for the variable', () => {
  const marks = parseMarks(
    '  20 sleep 9\n  21 grep WAKEFUL_MONITOR_ID=mon_1\n  22 sh\n',
    '  20 sleep 9 A=b WAKEFUL_MONITOR_ID=mon_1\n  21 grep WAKEFUL_MONITOR_ID=mon_1 A=b\n  22 grep WAKEFUL_MONITOR_ID=mon_1\n',
  );
  expect([...marks].map(([pid, { watchId }]) => [pid, watchId])).toEqual([
    [20, 'mon_1'],
    [21, undefined],
  ]);
});

test('on macOS a process that hides its environment, or has exited, has no id', () => {
  const hidden = '  20 /bin/sleep 9\n  21 <defunct>\n99998 (node)\n';
  const marks = parseMarks(`${hidden}  23 node é.js\n`, `${hidden}  23 node é.js A=b c WAKEFUL_MONITOR_ID=mon_1\n`);
  expect([...marks.values()].map(({ watchId }) => watchId)).toEqual([undefined, undefined, undefined, 'mon_1']);
});

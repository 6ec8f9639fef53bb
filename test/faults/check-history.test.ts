import { describe, expect, test } from 'vitest';
import { checkHistory, durableWatchesIn } from './check-history.ts';

const KEEPER = 700;

function wake(seq, events, more) {
  const body = { monitorId: 'mon_a', seq, events, droppedLines: 0, droppedSinceLastWake: 0, terminal: false, ...more };
  return { key: `key-${seq}`, kind: 'wake', body, at: 10 * seq, answeredAt: 10 * seq + 5 };
}

/** Five lines: one wake was refused and came again, and one, with line 3, was lost and reported. */
function sound() {
  const counters = { linesObserved: 5, linesDelivered: 4, droppedLines: 1, pendingLines: 0 };
  const endedAt = new Date(45).toISOString();
  return {
    deliveries: [
      { ...wake(1, ['1', '2']), refused: true },
      wake(2, ['1', '2']),
      wake(4, ['4'], { droppedLines: 1, droppedSinceLastWake: 1 }),
      wake(5, ['5'], { droppedLines: 1, terminal: true, exitCode: 3 }),
      { key: 'key-d', kind: 'inject', body: { message: 'Agent "root" called "probe_1".' } },
    ],
    starts: [{ tag: 'a', id: 'mon_a', parent: KEEPER }],
    watches: [
      { tag: 'a', id: 'mon_a', lines: 5, exitCode: 3, askedAt: 2, answeredAt: 5 },
      { tag: 'b', refused: true },
    ],
    projections: {
      mon_a: { machine: 'one', state: 'exited', exitCode: 3, endedAt, terminalOutcome: 'follow_up', counters },
    },
    faults: [],
    exits: { one: [], two: [] },
    survivors: [],
    stuck: [],
    keys: ['wakeful:meta:store', 'wakeful:queue:ticks:meta'],
  };
}

const set = Object.assign;
const kindsIn = (history) => [...new Set(checkHistory(history).map(({ kind }) => kind))];

test('a sound history passes', () => {
  expect(checkHistory(sound())).toEqual([]);
});

test('a wake may come before the answer to one that was given up and reported', () => {
  const history = sound();
  set(history.deliveries[2], { answeredAt: undefined });
  set(history.deliveries[3].body, { droppedLines: 2, droppedSinceLastWake: 1 });
  expect(checkHistory(history)).toEqual([]);
});

test.each([
  ['key_twice', 'a key names two deliveries', ({ deliveries }) => set(deliveries[1], { key: 'key-1' })],
  ['line_twice', 'a batch that was taken comes again', ({ deliveries }) => set(deliveries[0], { refused: false })],
  ['started_twice', 'a command begins twice', ({ starts }) => starts.push(starts[0])],
  ['refused_but_ran', 'a refused start runs', ({ watches }) => set(watches[0], { refused: true })],
  [
    'out_of_order',
    'a wake overtakes another',
    ({ deliveries }) => deliveries.splice(1, 2, deliveries[2], deliveries[1]),
  ],
  ['out_of_order', 'lines change places', ({ deliveries }) => deliveries[1].body.events.reverse()],
  [
    'out_of_order',
    'a wake follows the terminal one',
    ({ deliveries }) => deliveries.push(wake(6, [], { droppedLines: 1 })),
  ],
  ['overlap', 'a wake comes before the last is answered', ({ deliveries }) => set(deliveries[2], { answeredAt: 51 })],
  ['silent_gap', 'no wake reports a gap', ({ deliveries }) => set(deliveries[2].body, { droppedSinceLastWake: 0 })],
  ['silent_gap', 'the last lines vanish', ({ watches }) => set(watches[0], { lines: 6 })],
  [
    'silent_gap',
    'a lost line counts as delivered',
    ({ projections }) => set(projections.mon_a.counters, { linesDelivered: 5 }),
  ],
  ['no_ending', 'an ending never settles', ({ projections }) => set(projections.mon_a, { terminalOutcome: null })],
  ['no_ending', 'a watch has no record', ({ starts }) => starts.push({ tag: 'c', id: 'mon_c' })],
  [
    'no_ending',
    'an ending is only said to have come',
    ({ deliveries }) => set(deliveries[3].body, { terminal: false }),
  ],
  ['wrong_exit_code', 'the record has another code', ({ projections }) => set(projections.mon_a, { exitCode: 0 })],
  ['wrong_exit_code', 'the wake has none', ({ deliveries }) => set(deliveries[3].body, { exitCode: null })],
  ['wrong_exit_code', 'a command that never exits is said to', ({ watches }) => set(watches[0], { stays: true })],
  ['surviving_process', 'a process lives on', ({ survivors }) => survivors.push(4_242)],
  ['stuck_queue', 'a job waits for ever', ({ stuck }) => stuck.push('wakeful:queue:ticks:wait')],
  ['stuck_queue', 'lines wait for ever', ({ projections }) => set(projections.mon_a.counters, { pendingLines: 1 })],
  [
    'directive_twice',
    'a directive comes again',
    ({ deliveries }) => deliveries.push({ ...deliveries[4], key: 'other' }),
  ],
  [
    'guard_passed',
    'a held agent is let through',
    (history) => Object.assign(history, { gates: [{ what: 'held', decision: 'pass' }] }),
  ],
  ['key_left', "a watch's queue outlives retention", ({ keys }) => keys.push('wakeful:queue:mon_a:meta')],
])('%s is found when %s', (kind, _, spoil) => {
  const history = sound();
  spoil(history);
  expect(kindsIn(history)).toContain(kind);
});

describe('a durable watch', () => {
  function durable({ asked, projection, ...more } = {}) {
    const history = { ...sound(), ...more };
    set(history.watches[0], { durable: true }, asked);
    set(history.projections.mon_a, projection);
    return history;
  }
  const interrupted = { state: 'interrupted', exitCode: null, countsIncomplete: true };
  const BOTH = ['durable_cut_short', 'durable_miscounted'];

  test.each([
    ['exits', {}, []],
    ['is interrupted', { projection: interrupted }, BOTH],
    ['is interrupted, but is not durable', { projection: interrupted, asked: { durable: undefined } }, []],
    ['is interrupted with its keeper', { projection: interrupted, faults: [{ endedKeeper: KEEPER, from: 48 }] }, []],
    [
      'is interrupted before its keeper',
      { projection: interrupted, faults: [{ endedKeeper: KEEPER, from: 51 }] },
      BOTH,
    ],
    ['is interrupted with another keeper', { projection: interrupted, faults: [{ endedKeeper: 1, from: 20 }] }, BOTH],
    ['is interrupted by any other fault', { projection: interrupted, faults: [{ from: 20 }] }, BOTH],
    ['has incomplete counts', { projection: { countsIncomplete: true } }, ['durable_miscounted']],
    ['counts more lines than it printed', { asked: { lines: 4 } }, ['durable_miscounted']],
    ['times out', { projection: { state: 'timed_out' }, asked: { stays: true } }, []],
    ['times out though it exited', { projection: { state: 'timed_out' } }, ['durable_cut_short']],
    ['is stopped', { projection: { state: 'cancelled' }, asked: { stopped: true } }, []],
    ['is stopped by nobody', { projection: { state: 'cancelled' } }, ['durable_cut_short']],
    [
      'has another exit code after losing its keeper',
      { projection: { exitCode: 0 }, faults: [{ endedKeeper: KEEPER, from: 20 }] },
      ['wrong_exit_code'],
    ],
  ])('that %s', (_, changes, kinds) => {
    expect(kindsIn(durable(changes))).toEqual(kinds);
  });

  test.each([
    ['for no reason', {}, ['durable_cut_short']],
    ['with its watcher', { exits: { one: [20] } }, []],
    ['under a watcher that lasted', { exits: { one: [1, 46] } }, ['durable_cut_short']],
    ["with its machine's keeper", { faults: [{ machine: 'one', from: 20 }] }, []],
    ["with another machine's keeper", { faults: [{ machine: 'two', from: 20 }] }, ['durable_cut_short']],
  ])('that is interrupted before it begins, %s', (_, changes, kinds) => {
    expect(kindsIn(durable({ starts: [], projection: interrupted, ...changes }))).toEqual(kinds);
  });

  test.each([
    [1, 'its watcher ended while it ran', { exits: { one: [20] } }],
    [0, 'its watcher ended before it and after it', { exits: { one: [4, 46] } }],
    [0, "another machine's watcher ended", { exits: { one: [], two: [20] } }],
    [0, 'it was lost with its watcher', { exits: { one: [20] }, projection: interrupted }],
    [0, 'it is not durable', { exits: { one: [20] }, asked: { durable: undefined } }],
  ])('counts as %i adopted when %s', (count, _, changes) => {
    expect(durableWatchesIn(durable(changes)).adopted).toHaveLength(count);
  });
});

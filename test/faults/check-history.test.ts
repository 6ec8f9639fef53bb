import { expect, test } from 'vitest';
import { checkHistory } from './check-history.ts';

function wake(seq, events, more) {
  const body = { monitorId: 'mon_a', seq, events, droppedLines: 0, droppedSinceLastWake: 0, terminal: false, ...more };
  return { key: `key-${seq}`, kind: 'wake', body, at: 10 * seq, answeredAt: 10 * seq + 5 };
}

/** Five lines: one wake was refused and came again, and one, with line 3, was lost and reported. */
function sound() {
  const counters = { linesObserved: 5, linesDelivered: 4, droppedLines: 1, pendingLines: 0 };
  return {
    deliveries: [
      { ...wake(1, ['1', '2']), refused: true },
      wake(2, ['1', '2']),
      wake(4, ['4'], { droppedLines: 1, droppedSinceLastWake: 1 }),
      wake(5, ['5'], { droppedLines: 1, terminal: true }),
      { key: 'key-d', kind: 'inject', body: { message: 'Agent "root" called "probe_1".' } },
    ],
    starts: [{ tag: 'a', id: 'mon_a' }],
    watches: [
      { tag: 'a', id: 'mon_a', lines: 5 },
      { tag: 'b', refused: true },
    ],
    projections: { mon_a: { state: 'exited', endedAt: 'then', terminalOutcome: 'follow_up', counters } },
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
  ['surviving_process', 'a process lives on', ({ survivors }) => survivors.push(4_242)],
  ['stuck_queue', 'a job waits for ever', ({ stuck }) => stuck.push('wakeful:queue:ticks:wait')],
  ['stuck_queue', 'lines wait for ever', ({ projections }) => set(projections.mon_a.counters, { pendingLines: 1 })],
  [
    'directive_twice',
    'a directive comes again',
    ({ deliveries }) => deliveries.push({ ...deliveries[4], key: 'other' }),
  ],
  ['key_left', "a watch's queue outlives retention", ({ keys }) => keys.push('wakeful:queue:mon_a:meta')],
])('%s is found when %s', (kind, _, spoil) => {
  const history = sound();
  spoil(history);
  expect(kindsIn(history)).toContain(kind);
});

import { expect, test } from 'vitest';
import { changeSummary, MAX_ACTIONS, MAX_HOURS, MAX_WATCHES, newSummary } from './change-summary.ts';

const HOUR_MS = 3_600_000;
const about = { id: 'chat', channel: 'api', state: 'open', isHeld: false, isAway: false, openedAt: 0 };

const summaryOf = (notes, stepMs = 1) =>
  notes.reduce(
    (summary, note, index) => changeSummary(summary, { at: index * stepMs, note }),
    newSummary('uid', about),
  );
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const acted = (kind, more) => ({ type: 'acted', actions: [{ kind, monitor: 'guard', outcome: 'delivered', ...more }] });
const watch = (monitorId, more) => ({
  type: 'watch',
  watch: { monitorId, durable: false, droppedLines: 0, unknownWakes: 0, terminalOutcome: 'follow_up', ...more },
});

test('past its bound it counts what it leaves out, and a hold outlasts any number of denials', () => {
  const { actions, actionsLeftOut } = summaryOf([acted('hold'), ...many(MAX_ACTIONS + 9, () => acted('deny'))]);
  expect([actions.length, actionsLeftOut, actions[0].kind, actions[1].at]).toEqual([MAX_ACTIONS, 10, 'hold', 11]);
});

test('a watch that is live, is durable or lost lines outlasts the ordinary ones', () => {
  const first = [
    watch('live', { terminalOutcome: undefined }),
    watch('job', { durable: true }),
    watch('lossy', { droppedLines: 1 }),
  ];
  const { watches, watchesLeftOut } = summaryOf([...first, ...many(MAX_WATCHES, (index) => watch(`w${index}`))]);

  expect(watches.slice(0, 4).map(({ monitorId }) => monitorId)).toEqual(['live', 'job', 'lossy', 'w2']);
  expect(watchesLeftOut).toBe(2);
});

test('the hours are bounded, and still add up to the total', () => {
  const notes = many(MAX_HOURS + 5, () => ({ type: 'spent', spent: { costNanoUsd: 2, monitorCostNanoUsd: 1 } }));
  const { hours, spent } = summaryOf(notes, HOUR_MS);

  expect(hours).toHaveLength(MAX_HOURS);
  expect(hours.reduce((sum, [, cost]) => sum + cost, 0)).toBe(spent.costNanoUsd + spent.monitorCostNanoUsd);
});

test('a message to a person marks only the actions that it was about', () => {
  const told = { type: 'person_told', kind: 'deny', monitor: 'guard', from: 1, count: 2 };
  const notes = [acted('deny'), acted('ask'), acted('deny', { shadow: true }), acted('deny', { monitor: 'other' })];
  const { actions } = summaryOf([...notes, acted('deny'), acted('deny'), told]);

  expect(actions.map(({ personTold }) => personTold === true)).toEqual([false, true, false, false, true, false]);
});

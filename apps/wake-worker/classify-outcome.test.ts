import { expect, test } from 'vitest';
import { classifyOutcome } from './classify-outcome.ts';

test.each([
  [200, '', 'follow_up'],
  [204, '', 'follow_up'],
  [200, '\n', 'follow_up'],
  [201, '{"outcome":"steered","note":"ignored"}', 'steered'],
  [202, '{"outcome":"busy"}', 'busy'],
  [200, '{"outcome":"gone"}', 'gone'],
  [429, '', 'busy'],
  [410, '', 'gone'],
  [201, '', 'unknown'],
  [200, '{"ok":true}', 'unknown'],
  [200, '{"outcome":', 'unknown'],
  [302, '', 'unknown'],
  [404, '', 'unknown'],
  [500, '{"outcome":"busy"}', 'unknown'],
])('status %i with %j is %s', (status, body, outcome) => {
  expect(classifyOutcome({ kind: 'answered', status, body })).toEqual({ outcome });
});

test('202 promises a receipt', () => {
  expect(classifyOutcome({ kind: 'answered', status: 202, body: 'Accepted' })).toBe('receipt_follows');
});

test('with no answer, only a request that never left is busy', () => {
  expect(classifyOutcome({ kind: 'unreachable' })).toEqual({ outcome: 'busy' });
  expect(classifyOutcome({ kind: 'broken' })).toEqual({ outcome: 'unknown' });
});

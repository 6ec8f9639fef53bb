import { expect, test } from 'vitest';
import { RateLimit } from './rate-limit.ts';

const LIMITS = { windowMs: 1_000, maxLinesPerWindow: 10, maxBytesPerWindow: 100, sustainedWindows: 3 };

/** Gives the first time at which the output is called a flood. */
function floodsAt(output) {
  const limit = new RateLimit(LIMITS, 0);
  return output.find(([now, lines, bytes = 0]) => limit.count(now, lines, bytes))?.[0];
}

const each = (times, ...amounts) => times.map((now) => [now, ...amounts]);

test('too many lines, or too many bytes, in enough windows in a row is a flood', () => {
  expect(floodsAt(each([0, 1_000, 2_000, 3_000], 11))).toBe(2_000);
  expect(floodsAt(each([0, 1_000, 2_000, 3_000], 0, 101))).toBe(2_000);
  expect(floodsAt(each([0, 500, 1_000, 1_500, 2_000, 2_500], 6))).toBe(2_500);
});

test('output at the limit is not', () => {
  expect(floodsAt(each([0, 1_000, 2_000, 3_000], 10, 100))).toBeUndefined();
});

test('one burst is not, however large', () => {
  expect(floodsAt(each([0, 1, 2, 3, 1_000], 1e6, 1e9))).toBeUndefined();
});

test('bursts with a silent or a calm window between them never add up', () => {
  expect(floodsAt(each([0, 1_000, 3_000, 4_000, 6_000, 7_000], 11))).toBeUndefined();
  expect(floodsAt([...each([0, 1_000], 11), [2_000, 1], ...each([3_000, 4_000], 11)])).toBeUndefined();
});

test('nor do bursts a little more than a window apart', () => {
  expect(floodsAt(each([0, 1_100, 2_200, 3_300, 4_400], 11))).toBeUndefined();
});

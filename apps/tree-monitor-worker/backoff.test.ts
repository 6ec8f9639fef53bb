import { expect, test } from 'vitest';
import { backoffMs, retryAfterMs } from './backoff.ts';

const after = (failures, more) => backoffMs({ firstMs: 2_000, failures, random: 0, ...more });

test('doubles, with jitter, up to a minute', () => {
  expect([0, 1, 2, 3, 4].map((failures) => after(failures))).toEqual([2_000, 4_000, 8_000, 16_000, 32_000]);
  expect(after(0, { random: 1 })).toBe(2_500);
  expect([0, 1].map((random) => after(10_000, { random }))).toEqual([48_000, 60_000]);
});

test('waits as long as the provider asks, up to an hour', () => {
  expect([1, 90_000, 1e12].map((ms) => after(0, { retryAfterMs: ms }))).toEqual([2_000, 90_000, 3_600_000]);
});

test('Retry-After is seconds or a date', () => {
  const headers = ['1.5', 'Thu, 01 Jan 1970 00:01:00 GMT', 'soon', undefined];
  expect(headers.map((header) => retryAfterMs(header, 10_000))).toEqual([1_500, 50_000, undefined, undefined]);
});

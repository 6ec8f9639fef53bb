import { expect, test } from 'vitest';
import { labelOf } from './label.ts';

test('a label is the folder and the title, on one line, and is cut between words', () => {
  expect([labelOf('/srv/shop'), labelOf('/', ' '), labelOf('/srv/shop', 'Fix\nthe cart')]).toEqual([
    'shop',
    '/',
    'shop: Fix the cart',
  ]);
  expect(labelOf('/srv/shop', `Use ${'k'.repeat(300)}`)).toBe('shop: Use');
});

import { expect, test } from 'vitest';
import { named, theOnly } from './name-conversation.ts';

const ALL = [
  { id: 'codex-01a2', channel: 'codex', label: 'shop: Fix the cart' },
  { id: 'codex-01b7', channel: 'codex', label: 'shop' },
  { id: 'shop-floor', channel: 'api' },
  { id: 'codex-01', channel: 'codex' },
];

test.each([
  ['codex-01', ['codex-01']],
  ['01', ['codex-01']],
  ['shop', ['codex-01b7']],
  ['01a', ['codex-01a2']],
  ['codex-01b', ['codex-01b7']],
  ['SHOP: fix', ['codex-01a2']],
  ['sho', ['codex-01a2', 'codex-01b7', 'shop-floor']],
  ['cart', []],
  ['', []],
])('%j names %j', (name, ids) => {
  expect(named(ALL, name).map(({ id }) => id)).toEqual(ids);
});

test('several are listed, and the lives of one id are not several', () => {
  expect(() => theOnly(ALL.slice(1, 3))).toThrow(
    '2 conversations fit that name. Name one: codex-01b7 (shop); shop-floor.',
  );
  expect(theOnly([ALL[0], ALL[0]])).toBe(ALL[0]);
});

import { expect, test } from 'vitest';
import { shareSearches } from './share-searches.ts';

function searching() {
  const searches = [];
  const find = shareSearches((options) => new Promise((resolve) => searches.push({ ...options, resolve })));
  const ask = (mayStart = false) => {
    const stop = new AbortController();
    return { stop, found: find({ mayStart, signal: stop.signal }) };
  };
  return { searches, ask };
}

test('those who ask at one time share a search, and nobody gets an old answer', async () => {
  const { searches, ask } = searching();
  const [first, second] = [ask(), ask(), ask(true)];
  expect(searches).toMatchObject([{ mayStart: false }, { mayStart: true }]);

  searches[0].resolve('here');
  expect([await first.found, await second.found]).toEqual(['here', 'here']);
  ask();
  expect(searches).toHaveLength(3);
});

test('a search is stopped only when its last asker has left', async () => {
  const { searches, ask } = searching();
  for (const [index, { stop, found }] of [ask(), ask()].entries()) {
    stop.abort(new Error('closed'));
    await expect(found).rejects.toThrow('closed');
    expect(searches[0].signal.aborted).toBe(index === 1);
  }
});

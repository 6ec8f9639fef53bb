import fc from 'fast-check';
import { expect, test } from 'vitest';
import { intersect, isCovered, isWithin } from './plan.ts';

const path = fc.array(fc.constantFrom('a', 'ab', 'b'), { maxLength: 3 }).map((names) => `/${names.join('/')}`);
const paths = fc.array(path, { maxLength: 3 });
const rules = fc.record(
  { readableRoots: paths, writableRoots: paths, denyWrite: paths, network: fc.constantFrom('none', 'all') },
  { requiredKeys: [] },
);

function rightsAt(layers, where) {
  const { readable, writable, denyWrite, network } = intersect(layers, '/home');
  const mayWrite = isCovered(where, writable) && !isCovered(where, denyWrite);
  return [isCovered(where, readable), mayWrite, network === 'all'];
}

test('a root covers what is under it, and not a neighbour whose name begins alike', () => {
  expect(['/code', '/code/a', '/codex', '/'].map((where) => isWithin(where, '/code'))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(isWithin('/code', '/')).toBe(true);
});

test('two sets of rules allow exactly what each of them allows', () => {
  fc.assert(
    fc.property(rules, rules, path, (config, conversation, where) => {
      const [first, second] = [rightsAt([config], where), rightsAt([conversation], where)];
      expect(rightsAt([config, conversation], where)).toEqual(first.map((right, index) => right && second[index]));
    }),
  );
});

import { expect, test } from 'vitest';
import { statusLine } from './status-line.ts';

test('it stays one short line of text, whatever the descriptions hold', () => {
  const descriptions = ['\u001b[2Jthe\nbuild\u202e', '🦉'.repeat(40), 'c', 'd', 'e'];
  expect(statusLine(descriptions.map((description) => ({ description })))).toBe(
    `Watching: [2Jthe build, ${'🦉'.repeat(29)}…, c and 2 more`,
  );
});

import { expect, test } from 'vitest';
import { describeQuestion } from './dialogs.ts';

const describe = (name, input) => describeQuestion({ message: 'Why.', call: { name, input }, isFromSubAgent: true });

test('a question shows the whole command, with its control codes as text', () => {
  const long = 'x'.repeat(5_000);
  expect(describe('bash', { command: `${long}\nrm a\r\u001b[2Kls\u202e` })).toEqual([
    'Let a sub-agent call bash?',
    `${long}\nrm a\\u{d}\\u{1b}[2Kls\\u{202e}\n\nWhy.`,
  ]);
});

test('any other input is cut, and the question says by how much', () => {
  const [, text] = describe('write', { path: 'a', content: 'x'.repeat(5_000) });
  expect(text).toMatch(/^\{"path":"a","content":"x+… and 3025 more characters\n\nWhy\.$/);
});

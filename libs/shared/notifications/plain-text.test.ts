import { expect, test } from 'vitest';
import { Redactor } from '../redaction/redactor.ts';
import { plainLine } from './plain-text.ts';

const redactor = new Redactor(['hunter2hunter2']);

test('a line has no break, colour or change of direction', () => {
  expect(plainLine('a\n\x1b[31mb\x07\u2028c\u202ed\0', redactor)).toBe('a b cd');
});

test('a secret is hidden when a control code or the cut falls inside it', () => {
  expect(plainLine('hunter2\u202ehun\x1b[0mter2', redactor)).not.toContain('hunter');

  const cut = plainLine(`${'x '.repeat(292)}hunter2hunter2 ${'y '.repeat(50)}`, redactor);
  expect(cut).toMatch(/…\[cut]$/);
  expect(cut).not.toContain('hunter');
});

import { expect, test } from 'vitest';
import { parseEnvironment } from './darwin-table.ts';

test("a process's variables are what ps -E prints after its arguments", () => {
  const command = '/opt/codex -c model=x app-server';
  expect(parseEnvironment(`${command}\n`, `${command} HOME=/Users/a b EMPTY= URL=a?b=c\n`)).toEqual([
    'HOME=/Users/a b',
    'EMPTY=',
    'URL=a?b=c',
  ]);
  expect(parseEnvironment(`${command}\n`, `${command}\n`)).toEqual([]);
});

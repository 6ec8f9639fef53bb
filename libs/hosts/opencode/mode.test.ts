import { expect, test } from 'vitest';
import { findMode } from './mode.ts';

test.each([
  ['run serve the web', 'one-shot'],
  ['--log-level DEBUG serve --port 0', 'server'],
  ['--mini', 'server'],
  ['a-later-command', 'one-shot'],
])('opencode %s is a %s', (line, mode) => {
  expect(findMode(line.split(' '), false)).toBe(mode);
});

import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { typedWord } from './shell-word.ts';

test.each(['chat-1', "it's $(echo no) `x` *", '~', "a\nb'\\\x1b[0m1", 'é\u202e'])('bash reads %j back', (text) => {
  const word = typedWord(text);
  expect(word).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  expect(
    execFileSync('bash', ['--norc', '-c', `printf %s ${word}`], { encoding: 'utf8', env: { PATH: process.env.PATH } }),
  ).toBe(text);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { slack } from './slack.ts';
import { firstPart } from './split.ts';
import { telegram } from './telegram.ts';

const settings = { token: '1:a', botToken: 'a', appToken: 'a', allowedUsers: [] };
const texts = fc.string({
  unit: fc.constantFrom('a', 'é', '🚀', '@', '&', '<', '>', ' ', '\n'),
  maxLength: 200,
  size: 'max',
});

function split(text, channel) {
  const part = firstPart(text, channel);
  return text ? [channel.escape(part), ...split(text.slice(part.length), channel)] : [];
}

test.each([
  ['Telegram', telegram(settings), /(^|[^A-Za-z0-9])@(?!\u2060)/, (text) => text.replaceAll('\u2060', '')],
  [
    'Slack',
    slack(settings),
    /[<>]|&(?!amp;|lt;|gt;)/,
    (text) => text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&'),
  ],
])('for %s every part fits and is safe by itself, and no character is lost', (_name, channel, unsafe, restore) => {
  fc.assert(
    fc.property(texts, fc.integer({ min: 5, max: 40 }), (text, maxLength) => {
      const parts = split(text, { ...channel, maxLength });
      for (const part of parts) {
        expect(part.length).toBeLessThanOrEqual(maxLength);
        expect(part.isWellFormed()).toBe(true);
        expect(part).not.toMatch(unsafe);
      }
      expect(parts.map(restore).join('')).toBe(text);
    }),
  );
});

test('it cuts after a line before a word, and after a word before a letter', () => {
  const channel = { maxLength: 12, escape: String };
  expect(split('one two\nab cd efgh ijklmnopqrstuvw', channel)).toEqual([
    'one two\n',
    'ab cd efgh ',
    'ijklmnopqrst',
    'uvw',
  ]);
});

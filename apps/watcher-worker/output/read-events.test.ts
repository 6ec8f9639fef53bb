import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Redactor } from '../../../libs/shared/redaction/redactor.ts';
import { readEvents } from './read-events.ts';
import { LOOKAHEAD_BYTES } from './split-lines.ts';

const LIMIT = 64;
const TOKEN = `ghp_${'aB3d'.repeat(9)}`;

function eventsOf(chunks, { ended = true } = {}) {
  const events = [];
  const reader = readEvents(LIMIT, new Redactor(['known-value']), (event) => events.push(event));
  for (const chunk of chunks) reader.write(Buffer.from(chunk));
  if (ended) reader.end();
  return events;
}

function split(bytes, cuts) {
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((left, right) => left - right), bytes.length];
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
}

const piece = fc.oneof(
  fc.constantFrom('\n', '\r\n', '\r', ' ', 'é', '😀', '\ufeff', '\x1b[31m', TOKEN, 'known-value', 'password='),
  fc.constantFrom('-----BEGIN PRIVATE KEY-----', '-----END PRIVATE KEY-----', 'x'.repeat(LIMIT + LOOKAHEAD_BYTES - 2)),
  fc.string(),
  fc.uint8Array({ maxLength: 4 }),
);
const output = fc
  .array(piece, { size: 'medium' })
  .map((pieces) => Buffer.concat(pieces.map((one) => Buffer.from(one))));
const cuts = fc.array(fc.nat(), { size: 'medium' });

describe('for any output', () => {
  test('any chunking of the same bytes gives the same events', () => {
    fc.assert(
      fc.property(output, cuts, (bytes, at) => {
        const whole = eventsOf([bytes]);
        expect(eventsOf(split(bytes, at))).toEqual(whole);
        expect(eventsOf([...bytes].map((byte) => [byte]))).toEqual(whole);
      }),
    );
  });

  test('each line gives one event, which is valid text within the limit and holds no secret', () => {
    fc.assert(
      fc.property(output, (bytes) => {
        const events = eventsOf([bytes, '\n']);
        expect(events).toHaveLength(bytes.filter((byte) => byte === 0x0a).length + 1);

        for (const event of events) {
          expect(event.isWellFormed() && Buffer.byteLength(event) <= LIMIT).toBe(true);
          expect(event).not.toMatch(/ghp_aB3d|known-val|[\r\n]/);
        }
      }),
    );
  });

  test('short, harmless lines come back as they were written', () => {
    const line = fc.string({ unit: fc.constantFrom(...'ab 1/é😀\t'), maxLength: LIMIT / 4 });
    fc.assert(
      fc.property(fc.array(line), fc.constantFrom('\n', '\r\n'), cuts, (lines, newline, at) => {
        expect(eventsOf(split(Buffer.from(lines.map((text) => text + newline).join('')), at))).toEqual(lines);
      }),
    );
  });
});

describe('lines', () => {
  test.each([
    [['10%\r', '50%\r', '100%\r', '\n'], ['100%']],
    [['done\r\r\n'], ['done']],
    [['50%\r'], ['50%']],
    [['\x1b[31mred\r\x1b[0m\n'], ['\x1b[31mred']],
    [['100%\r\x1b[?25h\n'], ['100%']],
    [['\n\r\n'], ['', '']],
    [[[0x61, 0xff, 0xc3, 0x0a]], ['a\ufffd\ufffd']],
    [['x'.repeat(LIMIT)], ['x'.repeat(LIMIT)]],
    [['x'.repeat(LIMIT + 1)], [`${'x'.repeat(LIMIT - 8)}…[cut]`]],
    [[`a${'😀'.repeat(LIMIT)}`], [`a${'😀'.repeat(13)}…[cut]`]],
  ])('%j gives %j', (chunks, events) => {
    expect(eventsOf(chunks)).toEqual(events);
  });

  test('a progress bar of any length yields nothing until its line ends', () => {
    const bar = Array.from({ length: 10_000 }, (_, step) => `\r${step}`);
    expect(eventsOf(bar, { ended: false })).toEqual([]);
    expect(eventsOf([...bar, '\n'])).toEqual(['9999']);
  });

  test('a line is sent when it passes the limit by the lookahead, and its rest is discarded', () => {
    const full = 'x'.repeat(LIMIT + LOOKAHEAD_BYTES);
    expect(eventsOf([full], { ended: false })).toEqual([]);
    expect(eventsOf([full, 'x'], { ended: false })).toHaveLength(1);
    expect(eventsOf([full, 'x', 'rest\rmore\nnext\n']).slice(1)).toEqual(['next']);
  });

  test('no part of a secret shows, wherever the cut falls in it', () => {
    for (const tail of ['', ' '.repeat(5_000)]) {
      for (let offset = 10; offset <= LIMIT; offset++) {
        expect(eventsOf([`${' '.repeat(offset)}${TOKEN}${tail}`])[0]).not.toContain('g');
      }
    }
  });
});

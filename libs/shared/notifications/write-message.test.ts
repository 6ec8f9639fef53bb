import { expect, test } from 'vitest';
import { Seal } from '../platform/crypto/seal.ts';
import { wordsPlace } from './outbox-record.ts';
import { writeMessage } from './write-message.ts';

const seal = Seal.inMemory();

function item(kind, id = 'c1', more = {}) {
  const sealed = seal.close(wordsPlace(id), { conversationId: id, project: 'shop', message: 'Why.' });
  return { kind, conversation: id, monitor: 'guard', at: 0, count: 1, sealed, ...more };
}

const write = (items, { lost = 0, wallMs = 0 } = {}) => writeMessage({ id: 'ntf_1', items, lost }, seal, wallMs);

test('puts the most urgent first, and names each command once', () => {
  expect(write([item('deny', 'c1', { count: 3 }), item('notify'), item('hold')], { lost: 2 })).toEqual({
    id: 'ntf_1',
    kind: 'hold',
    at: '1970-01-01T00:00:00.000Z',
    conversationId: 'c1',
    monitor: 'guard',
    text: `shop (c1)
Held by guard: Why.
Notice from guard: Why.
A call was denied by guard (3 times): Why.
To let it go on: wakeful release c1
To see more: wakeful monitors get guard --conversation c1

2 more notifications were dropped unsent.`,
  });
});

test('counts what it has no room for, and never leaves out a hold for a denial', () => {
  const denials = Array.from({ length: 11 }, (_, index) => item('deny', `c${index}`));
  const { text } = write([...denials, item('deny', 'c0'), item('deny', 'c0', { count: 4 }), item('hold', 'last')]);

  expect(text).toMatch(/^12 conversations need attention\.\n\nshop \(last\)\nHeld by/);
  expect(text).toContain('\nAnd 4 more.\n');
  expect(text).toMatch(/And 2 more\. To see them: wakeful history$/);
});

test('does not ask for a conversation to be resumed that has no agent', () => {
  const sealed = seal.close(wordsPlace('c1'), { conversationId: 'c1', message: 'exited.', hasNoAgent: true });
  expect(write([item('watch_ended', 'c1', { monitor: 'mon_1', sealed })]).text).toBe(
    'c1\nA durable watch has ended: exited.\nTo read its output: wakeful monitors output mon_1',
  );
});

test('says when it happened, if it is sent late', () => {
  expect(write([item('hold')], { wallMs: 3_600_000 }).text).toContain('Held by guard (1970-01-01T00:00:00.000Z): Why.');
});

test('still says what happened if its words cannot be opened', () => {
  expect(write([item('hold', 'c1', { sealed: 'damaged' })]).text).toBe('a conversation that is gone\nHeld by guard.');
});

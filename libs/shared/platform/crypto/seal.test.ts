import { expect, test } from 'vitest';
import { Seal } from './seal.ts';

const seal = Seal.inMemory();

test('a value opens only under its key and in its place', () => {
  const sealed = seal.close('here', { command: 'echo é' });

  expect(seal.open('here', sealed)).toEqual({ command: 'echo é' });
  expect(seal.open('there', sealed)).toBeUndefined();
  expect(Seal.inMemory().open('here', sealed)).toBeUndefined();
  expect(seal.close('here', { command: 'echo é' })).not.toBe(sealed);
});

test('one that was changed or cut anywhere does not open', () => {
  const bytes = Buffer.from(seal.close('here', 'text'), 'base64url');

  for (const at of bytes.keys()) {
    expect(seal.open('here', Buffer.from(bytes.with(at, bytes[at] ^ 1)).toString('base64url'))).toBeUndefined();
    expect(seal.open('here', bytes.toString('base64url', 0, at))).toBeUndefined();
  }
});

test('no nonce is used twice', () => {
  const nonces = Array.from({ length: 1_000 }, () => seal.closeBytes('here', Buffer.alloc(1)).toString('hex', 0, 12));
  expect(new Set(nonces).size).toBe(1_000);
});

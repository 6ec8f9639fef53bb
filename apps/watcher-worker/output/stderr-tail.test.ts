import { expect, test } from 'vitest';
import { Redactor } from '../../../libs/shared/redaction/redactor.ts';
import { StderrTail } from './stderr-tail.ts';

function tailOf(...chunks) {
  const tail = new StderrTail();
  for (const chunk of chunks) tail.write(Buffer.from(chunk));
  return tail.read(new Redactor([]));
}

test('is the last 4 KiB, in whole characters', () => {
  expect(tailOf('one\n', 'two\n')).toBe('one\ntwo');
  expect(tailOf('€'.repeat(50_000))).toBe('€'.repeat(1_365));
});

test('a secret whose label or header lies before the tail is still masked', () => {
  expect(tailOf(`password=${'s3'.repeat(3_000)}\nfailed`)).toBe('password=[REDACTED]\nfailed');

  const body = `${'MIIEvQIBADANBgkq'.repeat(4)}\n`.repeat(100);
  expect(tailOf('-----BEGIN PRIVATE KEY-----\n', body, '-----END PRIVATE KEY-----\n')).not.toContain('MIIE');
});

test('a long progress bar leaves its last form', () => {
  expect(tailOf('\r 50% done'.repeat(10_000), '\r100% done\nfailed')).toBe('100% done\nfailed');
});

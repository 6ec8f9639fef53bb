import { expect, test } from 'vitest';
import { refuseForeign } from './foreign-request.ts';

test.each([
  ['127.0.0.1', '127.0.0.1:7438', undefined, undefined],
  ['127.0.0.1', 'LOCALHOST:7438', 'http://localhost:7438', undefined],
  ['127.0.0.1', '[::1]:7438', undefined, undefined],
  ['127.0.0.1', 'api.example', 'https://api.example', undefined],
  ['192.0.2.1', '192.0.2.1:7438', undefined, undefined],
  ['2001:db8::1', '[2001:db8::1]:7438', undefined, undefined],
  ['0.0.0.0', '192.0.2.1:7438', undefined, undefined],
  ['127.0.0.1', '192.0.2.1:7438', undefined, 'foreign_host'],
  ['0.0.0.0', 'other.example', undefined, 'foreign_host'],
  ['127.0.0.1', '127.0.0.1.other.example', undefined, 'foreign_host'],
  ['127.0.0.1', 'other.example@localhost', undefined, 'foreign_host'],
  ['127.0.0.1', undefined, undefined, 'foreign_host'],
  ['127.0.0.1', 'localhost:7438', 'http://localhost:3000', 'foreign_origin'],
  ['127.0.0.1', 'localhost:7438', 'null', 'foreign_origin'],
])('listening on %s, Host %s with Origin %s gives %s', (listensOn, host, origin, code) => {
  expect(refuseForeign({ host: listensOn, allowedHosts: ['API.example'] }, host, origin)?.code).toBe(code);
});

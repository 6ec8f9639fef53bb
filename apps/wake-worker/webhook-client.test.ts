import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { WebhookClient } from './webhook-client.ts';

/** Posts to a server that never answers, and gives the exchange and all that the server got. */
async function post(scheme, sendWithinMs) {
  let received = '';
  const server = createServer((socket) =>
    socket.on('data', (chunk) => (received += chunk)).on('error', () => undefined),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = new WebhookClient();
  onTestFinished(() => client.close() ?? void server.close());

  const target = { url: `${scheme}://127.0.0.1:${server.address().port}`, secret: 'whsec_c2VjcmV0' };
  const bounds = { signal: AbortSignal.timeout(1_000), sendBy: performance.now() + sendWithinMs };
  return { ...(await client.post(target, { key: 'key_1' }, bounds)), received };
}

test('a request that has left and gets no answer may have been taken', async () => {
  expect(await post('http', 5_000)).toEqual({ kind: 'broken', received: expect.stringContaining('key_1') });
});

test('one that is too late sends nothing, and so can go again', async () => {
  expect(await post('http', -1)).toEqual({ kind: 'unreachable', received: '' });
});

test('so can one whose handshake outlasts its time', async () => {
  expect(await post('https', 100)).toMatchObject({ kind: 'unreachable' });
});

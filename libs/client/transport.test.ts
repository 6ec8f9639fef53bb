import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { HostClient, WakefulError } from './index.ts';

async function clientFor(handle, timeoutMs) {
  const requests = [];
  const server = createServer((request, response) => requests.push(request.url) && handle(response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${server.address().port}/prefix/`;
  return { requests, client: new HostClient({ url, token: 'token', timeoutMs }) };
}

test("a refusal is a WakefulError with the service's code", async () => {
  const { client, requests } = await clientFor((response) =>
    response.writeHead(429).end('{"error":{"code":"new_code","message":"Wait."}}'),
  );

  const error = await client.getConversation('a/b?c').catch((thrown) => thrown);
  expect(error).toBeInstanceOf(WakefulError);
  expect(error).toMatchObject({ status: 429, code: 'new_code', message: 'Wait.' });
  expect(requests).toEqual(['/prefix/v1/conversations/a%2Fb%3Fc']);
});

test.each([
  ['a redirect', (response) => response.writeHead(307, { location: '/elsewhere' }).end(), 'unexpected_answer'],
  ["another program's page", (response) => response.end('<html>'), 'unexpected_answer'],
  ['a reset', (response) => response.socket.destroy(), 'unreachable'],
])('%s fails after one request', async (_name, handle, code) => {
  const { client, requests } = await clientFor(handle);

  await expect(client.openConversation('chat')).rejects.toMatchObject({ code });
  expect(requests).toHaveLength(1);
});

test('silence fails at the timeout', async () => {
  const { client } = await clientFor(() => undefined, 50);
  await expect(client.listConversations()).rejects.toMatchObject({ code: 'unreachable', status: undefined });
});

test('an id that would change the path is refused', async () => {
  const { client, requests } = await clientFor((response) => response.end('{}'));

  await expect(client.endConversation('..')).rejects.toThrow(TypeError);
  expect(requests).toEqual([]);
});

import { once } from 'node:events';
import { statSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { EMBEDDED, expectRefusal, Service } from '../support/service.ts';

const service = Service.forThisFile({ server: { allowedHosts: ['wakeful.internal'] } }, EMBEDDED);

const ROUTES = {
  'PUT /v1/conversations/{id}': ['host'],
  'DELETE /v1/conversations/{id}': ['host'],
  'GET /v1/conversations/{id}': ['host', 'operator'],
  'GET /v1/conversations': ['host', 'operator'],
  'POST /v1/conversations/{id}/release': ['host', 'operator'],
  'POST /v1/gate': ['conversation'],
  'GET /v1/guards': ['conversation'],
  'GET /v1/tools': ['conversation'],
  'POST /v1/tools/MonitorList': ['conversation'],
  'POST /v1/tools/MonitorRead': ['conversation'],
  'POST /v1/watches': ['conversation'],
  'GET /v1/watches': ['conversation', 'operator'],
  'GET /v1/watches/{id}': ['conversation', 'operator'],
  'GET /v1/watches/{id}/output': ['conversation', 'host'],
  'PATCH /v1/watches/{id}': ['conversation'],
  'POST /v1/watches/{id}/input': ['conversation'],
  'DELETE /v1/watches/{id}': ['conversation', 'operator'],
  'GET /v1/inbox': ['conversation'],
  'POST /v1/inbox/{key}': ['conversation'],
  'POST /v1/events': ['conversation'],
  'GET /v1/tree': ['conversation', 'operator'],
  'GET /v1/monitors': ['conversation', 'operator'],
  'POST /v1/monitors': ['conversation', 'operator'],
  'GET /v1/monitors/{name}': ['conversation', 'operator'],
  'PUT /v1/monitors/{name}': ['conversation', 'operator'],
  'DELETE /v1/monitors/{name}': ['conversation', 'operator'],
  'POST /v1/monitors/{name}/pause': ['conversation', 'operator'],
  'POST /v1/monitors/{name}/resume': ['conversation', 'operator'],
  'GET /v1/machines': ['operator'],
  'GET /metrics': ['operator'],
  'GET /v1/status': ['operator'],
  'GET /v1/overview': ['operator'],
  'GET /v1/timeline': ['operator'],
  'GET /v1/history': ['operator'],
  'DELETE /v1/history': ['operator'],
  'GET /v1/search/watches': ['operator'],
  'GET /v1/search/conversations': ['operator'],
  'GET /v1/search/monitors': ['operator'],
  'POST /v1/console-links': ['operator'],
};

describe('tokens', () => {
  test.each(Object.entries({ ...ROUTES, 'GET /admin/queues': ['operator'] }))('%s is for %j', async (route, roles) => {
    const [method, path] = route.replace(/\{\w+\}/, 'x').split(' ');
    const tokens = { ...service.tokens, conversation: (await service.open()).token };

    for (const [role, token] of Object.entries(tokens)) {
      const answer = await service.http(method, path, { token });
      if (roles.includes(role)) expect([200, 204, 400, 404]).toContain(answer.status);
      else expectRefusal(answer, 403, 'forbidden', /may not do this\. Use/);

      const altered = token.slice(0, -1) + (token.endsWith('0') ? '1' : '0');
      expectRefusal(await service.http(method, path, { token: altered }), 401, 'unauthorized', /not valid/);
    }
    expectRefusal(await service.http(method, path), 401, 'unauthorized', /Authorization: Bearer/);
  });

  test("a conversation cannot tell another's watch from none", async () => {
    const [owner, other] = [await service.open(), await service.open()];
    const id = await owner.start('sleep 999');

    const [real, unreal] = await Promise.all(
      [id, `mon_${'0'.repeat(24)}`].map((x) => other.http('GET', `/v1/watches/${x}`)),
    );
    expectRefusal(real, 404, 'monitor_not_found');
    expect(real.text).toBe(unreal.text);
    expect((await other.client.listWatches()).items).toEqual([]);
    expectRefusal(await other.http('GET', `/v1/watches?conversation=${owner.id}`), 403, 'forbidden');
  });

  test('the home folder, the secret and the socket are for their owner alone', () => {
    const mode = (path) => statSync(join(service.place.home, path)).mode & 0o777;
    expect(['.', 'secret', 'redis', 'redis/redis.sock', 'ledger'].map(mode)).toEqual([
      0o700, 0o600, 0o700, 0o600, 0o700,
    ]);
  });
});

describe('requests', () => {
  const statusWith = async (headers, path = '/healthz') => {
    const [response] = await once(get(service.url + path, { headers }), 'response');
    return response.resume().statusCode;
  };

  test('a foreign Host or Origin is refused, on every path', async () => {
    expect(service.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    expect(await statusWith({ host: 'localhost:1' })).toBe(200);
    expect(await statusWith({ host: 'wakeful.internal' })).toBe(200);
    expect(await statusWith({ origin: service.url })).toBe(200);

    expect(await statusWith({ host: 'rebound.invalid' })).toBe(403);
    expect(await statusWith({ origin: 'https://page.invalid' })).toBe(403);
    expect(await statusWith({ host: 'rebound.invalid' }, '/v1/conversations/a%0Ab')).toBe(403);
  });

  test('an oversized body is refused with the limit, also when it comes in chunks', async () => {
    const conversation = await service.open();
    const body = JSON.stringify({ command: 'true', description: 'x'.repeat(1_048_576) });
    expectRefusal(await conversation.http('POST', '/v1/watches', { body }), 413, 'body_too_large', /1048576 bytes/);

    const headers = { authorization: `Bearer ${conversation.token}` };
    const stream = { method: 'POST', headers, body: new Blob([body]).stream(), duplex: 'half' };
    expect((await fetch(`${service.url}/v1/watches`, stream)).status).toBe(413);
    expect((await conversation.client.listWatches()).items).toEqual([]);
  });

  test('an unknown route gets the usual error', async () => {
    expectRefusal(await service.http('GET', '/v1/nothing'), 404, 'not_found');
  });
});

describe('/openapi.json', () => {
  test('lists every route with its tokens', async () => {
    const { paths } = (await service.http('GET', '/openapi.json')).body;
    const listed = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { security }]) => [
        `${method.toUpperCase()} ${path}`,
        security.flatMap(Object.keys),
      ]),
    );
    expect(Object.fromEntries(listed)).toEqual({ ...ROUTES, 'GET /healthz': [], 'GET /readyz': [] });
  });

  test('describes what is really answered', async () => {
    const { schemas } = (await service.http('GET', '/openapi.json')).body.components;
    const $defs = JSON.parse(JSON.stringify(schemas).replaceAll('#/components/schemas/', '#/$defs/'));

    const conversation = await service.open();
    const receipt = await conversation.client.startWatch({ command: 'false', description: 'test' });
    const answers = {
      StartReceipt: receipt,
      Delivery: await conversation.take(),
      Watch: await conversation.watch(receipt.monitor_id),
      StopReceipt: await conversation.client.stopWatch(receipt.monitor_id),
      Conversation: await service.host.getConversation(conversation.id),
      Machine: (await service.operator.listMachines()).items[0],
      Status: await service.operator.getStatus(),
    };

    for (const [name, answer] of Object.entries(answers)) {
      expect(z.fromJSONSchema({ ...$defs[name], $defs }).safeParse(answer).error, name).toBeUndefined();
      expect(Object.keys(($defs[name].anyOf?.[0] ?? $defs[name]).properties), name).toEqual(
        expect.arrayContaining(Object.keys(answer)),
      );
    }
    expect($defs.StartRequest).toMatchObject({ required: ['command', 'description'], additionalProperties: false });
  });
});

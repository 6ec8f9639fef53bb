import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { expectOneLine, Place } from '../support/place.ts';
import { startRedis } from '../support/redis.ts';
import { Service } from '../support/service.ts';

const PASSWORD = 'p@ss/w:rd#9';

/** A real Redis that has one user, behind a TLS front that, like a hosted one, wants its server name. */
async function startSecureRedis(place) {
  const address = await startRedis(place);
  const admin = new Redis({ ...address, protocol: 2 });
  await admin.acl('SETUSER', 'wakeful', 'on', `>${PASSWORD}`, '~*', '&*', '+@all');
  await admin.acl('SETUSER', 'default', 'off');
  admin.disconnect();

  const make = '-x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem -subj /CN=localhost';
  execFileSync('openssl', ['req', ...make.split(' '), '-addext', 'subjectAltName=DNS:localhost'], {
    cwd: place.work,
    stdio: 'ignore',
  });

  const front = createServer({ key: place.read('key.pem'), cert: place.read('cert.pem') }, (client) => {
    if (client.servername !== 'localhost') return client.destroy();

    const server = connect(address);
    for (const socket of [client, server])
      socket.on('error', () => undefined).on('close', () => client.destroy() && server.destroy());
    client.pipe(server).pipe(client);
  }).listen(0, '127.0.0.1');
  place.defer(() => front.close());
  await once(front, 'listening');

  return (password) => `rediss://wakeful:${encodeURIComponent(password)}@localhost:${front.address().port}/3`;
}

test('every role works over TLS with a password, which no command or log gets', async () => {
  const place = Place.forThisTest();
  const urlWith = await startSecureRedis(place);
  const env = { REDIS_URL: urlWith(PASSWORD), NODE_EXTRA_CA_CERTS: join(place.work, 'cert.pem') };
  const up = (changes) => place.run(['up', '--port', '0'], { ...env, ...changes });

  expectOneLine(await up({ NODE_EXTRA_CA_CERTS: '' }), /self-signed certificate.*NODE_EXTRA_CA_CERTS/);
  const wrong = await up({ REDIS_URL: urlWith('not-this-one') });
  expectOneLine(wrong, /the password in REDIS_URL is wrong/);
  expect(wrong.stderr).not.toContain('not-this-one');

  const service = await new Service().start(place, {}, env);
  const conversation = await service.open();
  expect((await conversation.run('echo "[$REDIS_URL]"')).events).toEqual(['[]']);
  await conversation.register({ when: [{ elapsed: 0.5 }], then: { action: 'inject', message: 'Ticked.' } });
  expect((await conversation.next()).message).toContain('Ticked.');
  expect(service.process.stderr).not.toMatch(/w(:|%3A)rd/);
});

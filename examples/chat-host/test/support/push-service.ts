import { execFileSync } from 'node:child_process';
import { createECDH, createPublicKey, randomBytes, randomUUID, verify } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import ece from 'http_ece';
import { onTestFinished } from 'vitest';

/** Stands in for a browser maker's push service (RFC 8030), and for the one subscription that it hands out. */
export class PushService {
  /** What the browser would get, decrypted. */
  messages = [];
  requests = 0;
  status = 201;
  #keys = createECDH('prime256v1');
  #auth = randomBytes(16).toString('base64url');

  static async start(place) {
    const [key, cert] = ['key', 'cert'].map((name) => join(place.folder, `${randomUUID()}.${name}`));
    const subject = ['-subj', '/CN=push', '-addext', 'subjectAltName=IP:127.0.0.1'];
    const kind = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes'];
    execFileSync('openssl', ['req', '-x509', ...kind, ...subject, '-keyout', key, '-out', cert], { stdio: 'ignore' });

    const push = new PushService();
    const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) =>
      response.writeHead(push.#take(request.headers, await buffer(request))).end(),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());

    push.env = { NODE_EXTRA_CA_CERTS: cert };
    push.subscription = {
      endpoint: `https://127.0.0.1:${server.address().port}/subscription`,
      keys: { p256dh: push.#keys.generateKeys('base64url'), auth: push.#auth },
    };
    return push;
  }

  /** Chromium subscribes only with its maker's service, so this takes the place of that one call. */
  async standInFor(context) {
    await context.exposeFunction('noteServerKey', (key) => {
      this.serverKey = key;
    });
    await context.addInitScript((json) => {
      const subscription = { toJSON: () => json, unsubscribe: async () => localStorage.removeItem('subscribed') };
      PushManager.prototype.getSubscription = async () => (localStorage.getItem('subscribed') ? subscription : null);
      PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
        await window.noteServerKey(applicationServerKey);
        localStorage.setItem('subscribed', 'yes');
        return subscription;
      };
    }, this.subscription);
  }

  #take({ authorization, ttl }, body) {
    this.requests++;
    if (ttl === undefined) return 400;
    if (body.length > 4_096) return 413;
    if (!this.#isFromSubscribedServer(authorization)) return 403;
    if (this.status !== 201) return this.status;

    this.messages.push(
      JSON.parse(ece.decrypt(body, { version: 'aes128gcm', privateKey: this.#keys, authSecret: this.#auth })),
    );
    return 201;
  }

  /** RFC 8292. */
  #isFromSubscribedServer(authorization) {
    const [, signed, signature] = /^vapid t=([\w-]+\.[\w-]+)\.([\w-]+),/.exec(authorization);
    const point = Buffer.from(this.serverKey, 'base64url');
    const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString('base64url'));
    const key = createPublicKey({ key: { kty: 'EC', crv: 'P-256', x, y }, format: 'jwk' });
    return verify(
      'sha256',
      Buffer.from(signed),
      { key, dsaEncoding: 'ieee-p1363' },
      Buffer.from(signature, 'base64url'),
    );
  }
}

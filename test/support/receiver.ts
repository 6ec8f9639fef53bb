import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished } from 'vitest';

export function answer(status, body) {
  return (response) => response.writeHead(status).end(typeof body === 'object' ? JSON.stringify(body) : body);
}

/** A webhook receiver on loopback. It gives these answers in turn, and 204 after them. Every post must verify. */
export class Receiver {
  deliveries = [];
  #posts = [];

  constructor(answers) {
    this.server = createServer(async (request, response) => {
      const body = await text(request);
      const reply = answers[this.#posts.length] ?? answer(204);
      this.#posts.push({ body, headers: request.headers });
      this.deliveries.push(JSON.parse(body));
      reply(response, JSON.parse(body));
    });
  }

  /** Opens a conversation whose wakes come here. */
  static async open(api, answers = [], settings = {}) {
    const receiver = new Receiver(answers);
    await receiver.listen(0);
    const conversation = await api.open({ delivery: { type: 'webhook', url: receiver.url }, ...settings });

    onTestFinished(async () => {
      await receiver.close();
      for (const { body, headers } of receiver.#posts) {
        expect(new Webhook(conversation.webhookSecret).verify(body, headers).key).toBe(headers['webhook-id']);
      }
      expect(new Set(receiver.deliveries.map(({ key }) => key)).size).toBe(receiver.deliveries.length);
    });
    return { receiver, conversation };
  }

  get wakes() {
    return this.deliveries.map(({ body }) => body);
  }

  async listen(port = this.port) {
    await once(this.server.listen(port, '127.0.0.1'), 'listening');
    this.port = this.server.address().port;
    this.url = `http://127.0.0.1:${this.port}/hook`;
  }

  async close() {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  untilPosts(count) {
    return expect.poll(() => this.deliveries.length).toBeGreaterThanOrEqual(count);
  }

  untilEnding() {
    return expect.poll(() => this.wakes.some(({ terminal }) => terminal)).toBe(true);
  }
}

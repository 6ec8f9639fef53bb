import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { RECEIPT_MS } from './cluster.ts';

const GUARD = {
  name: 'guard',
  description: 'Answers each probe.',
  interval: 0.5,
  when: [{ tool: 'probe_.*' }],
  then: { action: 'inject', message: 'Seen.' },
};

const gate = (action) => ({
  name: action,
  description: 'Stops a call.',
  before: 'tool',
  when: [{ command: `must-${action}` }],
  then: { action, message: 'Not that.' },
});

/** An agent host with one conversation, which records all that it is sent. A fault changes its `behaviour`. */
export class Host {
  behaviour = 'prompt';
  #cluster;
  #deliveries;
  #random;
  #isOpen = true;
  #server;

  constructor(cluster, deliveries, random, { name, machine, byWebhook }) {
    Object.assign(this, { name, machine, byWebhook });
    [this.#cluster, this.#deliveries, this.#random] = [cluster, deliveries, random];
  }

  async open() {
    const delivery = this.byWebhook ? { type: 'webhook', url: await this.#listen() } : { type: 'inbox' };
    const body = { machine: this.machine, workspace: this.#cluster.place.work, delivery };
    this.token = (await this.#asHost('PUT', { body })).body.token;

    for (const monitor of [GUARD, gate('deny'), gate('hold')]) {
      await this.requestUntilAnswered('POST', '/v1/monitors', { body: monitor });
    }
    if (!this.byWebhook) void this.#poll();
  }

  async close() {
    this.#isOpen = false;
    this.#server?.close().closeAllConnections();
    await this.#asHost('DELETE');
  }

  release(options) {
    return this.#cluster.requestUntilAnswered(
      this.#cluster.tokens.host,
      'POST',
      `/v1/conversations/${this.name}/release`,
      options,
    );
  }

  requestUntilAnswered(...request) {
    return this.#cluster.requestUntilAnswered(this.token, ...request);
  }

  /** Its port refuses connections. Gives what opens it again. */
  stopListening() {
    const { port } = this.#server.address();
    this.#server.close();
    return () => once(this.#server.listen(port, '127.0.0.1'), 'listening');
  }

  #asHost(method, options) {
    return this.#cluster.requestUntilAnswered(
      this.#cluster.tokens.host,
      method,
      `/v1/conversations/${this.name}`,
      options,
    );
  }

  async #listen() {
    this.#server = createServer(async (request, response) => {
      const delivery = await json(request).catch(() => undefined);
      if (!delivery) return;

      const answer = (status) => response.writeHead(status).end();
      await this.#receive(delivery, {
        settle: (outcome) => answer(outcome === 'busy' ? 429 : 204),
        promiseReceipt: () => answer(202),
        reset: () => request.socket.resetAndDestroy(),
      });
    });
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${this.#server.address().port}/`;
  }

  async #poll() {
    while (this.#isOpen) {
      const answer = await this.#cluster.request(this.token, 'GET', '/v1/inbox?waitMs=2000');
      if (answer?.status === 200) {
        void this.#receive(answer.body, { settle: (outcome) => this.#sendReceipt(answer.body, outcome) });
      } else if (answer?.status !== 204) {
        await sleep(100);
      }
    }
  }

  #sendReceipt({ key }, outcome) {
    return this.requestUntilAnswered('POST', `/v1/inbox/${key}`, { body: { outcome } });
  }

  async #receive(delivery, { settle, promiseReceipt, reset }) {
    const { behaviour } = this;
    const { key, kind, body } = delivery;
    const entry = { host: this.name, key, kind, body, at: Date.now(), refused: behaviour === 'busy' };
    this.#deliveries.push(entry);
    if (behaviour === 'hang') return;
    if (behaviour === 'reset') return reset?.();

    // It takes a moment, so that a wake which does not wait for this one is seen.
    const isSplit = behaviour === 'twice' || (behaviour === 'late' && this.#random.pick([true, false]));
    if (isSplit) promiseReceipt?.();
    await sleep(behaviour === 'late' ? RECEIPT_MS + this.#random.between(-500, 1_000) : this.#random.between(0, 300));
    entry.answeredAt = Date.now();
    if (!isSplit) return settle(entry.refused ? 'busy' : 'follow_up');

    // Were the second receipt believed, the batch would come again.
    await this.#sendReceipt(delivery, 'follow_up');
    await this.#sendReceipt(delivery, 'busy');
  }
}

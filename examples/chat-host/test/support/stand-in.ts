import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';

/** What the stand-ins for Telegram and Slack share: a loopback server that can go away, and a record of messages. */
export class StandIn {
  /** Those that were accepted. */
  sent = [];
  /** The time of every request to send one. */
  attempts = [];
  /** For the next requests to send, in turn: `limit`, `down`, `reset`, `hang` or `gone`. Anything else lets one through. */
  faults = [];
  server = createServer(async (request, response) => {
    const reply = (body, status = 200, headers = {}) =>
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
    this.answer({ request, response, reply, body: await text(request) });
  });

  async start() {
    await this.comeBack();
    onTestFinished(() => this.goAway());
    return this;
  }

  async comeBack() {
    await once(this.server.listen(this.port ?? 0, '127.0.0.1'), 'listening');
    this.port = this.server.address().port;
    this.url = `http://127.0.0.1:${this.port}`;
  }

  goAway() {
    this.server.close().closeAllConnections();
  }

  /** `refusals` has the service's own way to answer each fault. */
  take(message, { request, reply }, refusals, accepted) {
    this.attempts.push(performance.now());
    const fault = this.faults.shift();
    if (fault === 'down') return reply({ ok: false, error_code: 503, description: 'Service Unavailable' }, 503);
    if (refusals[fault]) return refusals[fault]();

    this.sent.push(message);
    if (fault === 'reset') return request.socket.destroy();
    return fault === 'hang' || reply(accepted);
  }

  get texts() {
    return this.sent.map(({ text }) => text);
  }

  untilTexts(expected) {
    return expect.poll(() => this.texts).toEqual(expected);
  }
}

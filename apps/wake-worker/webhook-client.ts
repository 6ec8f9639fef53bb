import { createHmac } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import type { Delivery } from '../../libs/shared/contract/deliveries.ts';
import type { Exchange } from './classify-outcome.ts';

const MAX_ANSWER_BYTES = 16 * 1_024;

// A post on a connection that the receiver is just closing looks like a reset, and would lose its batch. So an idle
// connection is kept for less time than any common server allows one.
const AGENT_OPTIONS = { keepAlive: true, timeout: 500 };

export interface Target {
  url: string;
  secret: string;
}

export interface Bounds {
  signal: AbortSignal;
  /** On this process's clock. If the request cannot leave by then, none of it does. */
  sendBy: number;
}

/** Posts signed deliveries. It uses node:http, which never retries or follows a redirect, and shows the connection. */
export class WebhookClient {
  readonly #http = new http.Agent(AGENT_OPTIONS);
  readonly #https = new https.Agent(AGENT_OPTIONS);

  post(target: Target, delivery: Delivery, { signal, sendBy }: Bounds): Promise<Exchange> {
    const body = Buffer.from(JSON.stringify(delivery));
    const timestamp = Math.floor(Date.now() / 1_000);
    const headers = {
      'content-type': 'application/json',
      'content-length': body.length,
      'user-agent': 'wakeful',
      'webhook-id': delivery.key,
      'webhook-timestamp': timestamp,
      'webhook-signature': sign(target.secret, `${delivery.key}.${timestamp}.`, body),
    };

    const url = new URL(target.url);
    const secure = url.protocol === 'https:';
    const agent = secure ? this.#https : this.#http;
    const request = (secure ? https : http).request(url, { method: 'POST', headers, agent, signal });

    return new Promise((resolve) => {
      const tooLate = setTimeout(() => request.destroy(), Math.max(0, sendBy - performance.now()));
      const send = (): void => {
        clearTimeout(tooLate);
        // The clock is read again, since a process that was frozen may see its connection before its timer.
        if (performance.now() < sendBy) request.end(body);
        else request.destroy();
      };
      const fail = (): void => {
        clearTimeout(tooLate);
        resolve({ kind: request.writableEnded ? 'broken' : 'unreachable' });
      };

      request.on('socket', (socket) => {
        if (request.reusedSocket) send();
        else socket.once(secure ? 'secureConnect' : 'connect', send);
      });
      request.on('response', (response) => resolve(readAnswer(response)));
      request.on('error', fail).on('close', fail);
    });
  }

  close(): void {
    this.#http.destroy();
    this.#https.destroy();
  }
}

/** As Standard Webhooks has it. That project's library hashes in JavaScript, many times slower. Tests verify with it. */
function sign(secret: string, prefix: string, body: Buffer): string {
  const key = Buffer.from(secret.replace('whsec_', ''), 'base64');
  return `v1,${createHmac('sha256', key).update(prefix).update(body).digest('base64')}`;
}

async function readAnswer(response: http.IncomingMessage): Promise<Exchange> {
  const status = response.statusCode ?? 0;
  if (status > 299) {
    response.destroy();
    return { kind: 'answered', status, body: '' };
  }

  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of response) {
      bytes += chunk.length;
      if (bytes > MAX_ANSWER_BYTES) return { kind: 'broken' };
      chunks.push(chunk);
    }
  } catch {
    return { kind: 'broken' };
  }
  return { kind: 'answered', status, body: Buffer.concat(chunks).toString() };
}

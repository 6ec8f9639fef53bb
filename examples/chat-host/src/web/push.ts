import { generateVAPIDKeys, sendNotification, type VapidKeys, WebPushError } from 'web-push';
import { z } from 'zod';
import { messageOf } from '../failure.ts';
import { log } from '../log.ts';
import type { Database } from '../store/database.ts';
import type { Thread } from '../store/threads.ts';
import type { PushMessage } from '../view.ts';

// A push holds about 4,000 bytes, and JSON may spend six on a character.
const BODY_LENGTH = 500;
const KEPT_SECONDS = 86_400;
const TIMEOUT_MS = 10_000;

export const subscriptionSchema = z.object({
  endpoint: z.url({ protocol: /^https$/ }).max(2_048),
  keys: z.object({ p256dh: z.string().max(200), auth: z.string().max(200) }),
});

/** Web Push, to every browser in which the user has subscribed. */
export class Push {
  readonly #db: Database;
  readonly #vapid: VapidKeys & { subject: string };
  readonly #sending = new Set<Promise<void>>();

  constructor(db: Database, contact = 'mailto:chat-host@example.com') {
    this.#db = db;
    this.#vapid = { ...JSON.parse(db.secret('vapid', () => JSON.stringify(generateVAPIDKeys()))), subject: contact };
  }

  get publicKey(): string {
    return this.#vapid.publicKey;
  }

  subscribe({ endpoint, keys }: z.output<typeof subscriptionSchema>): void {
    this.#db.run`REPLACE INTO subscriptions VALUES (${endpoint}, ${keys.p256dh}, ${keys.auth})`;
  }

  unsubscribe(endpoint: string): void {
    this.#db.run`DELETE FROM subscriptions WHERE endpoint = ${endpoint}`;
  }

  /** Once, in the background. The text is in the thread whatever comes of it. */
  send({ id, title }: Thread, text: string): void {
    const characters = [...text];
    const body = characters.length > BODY_LENGTH ? `${characters.slice(0, BODY_LENGTH).join('')}…` : text;
    const payload = JSON.stringify({ threadId: id, title, body } satisfies PushMessage);

    for (const { endpoint, ...keys } of this.#db.all<
      Record<'endpoint' | 'p256dh' | 'auth', string>
    >`SELECT * FROM subscriptions`) {
      const sending = this.#sendTo({ endpoint, keys }, payload).finally(() => this.#sending.delete(sending));
      this.#sending.add(sending);
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.#sending);
  }

  async #sendTo(subscription: z.output<typeof subscriptionSchema>, payload: string): Promise<void> {
    try {
      const options = { vapidDetails: this.#vapid, TTL: KEPT_SECONDS, urgency: 'high', timeout: TIMEOUT_MS } as const;
      await sendNotification(subscription, payload, options);
    } catch (error) {
      const status = error instanceof WebPushError ? error.statusCode : undefined;
      if (status === 404 || status === 410) this.unsubscribe(subscription.endpoint);
      else log.warn({ status, cause: messageOf(error) }, 'A push was not taken');
    }
  }
}

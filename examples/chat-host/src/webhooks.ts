import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { type Receipt, WakefulError } from 'wakeful';
import type { Chats } from './chats/chats.ts';
import type { Store } from './store/store.ts';
import type { Thread } from './store/threads.ts';

// Wakeful's largest batch, which a wake holds twice, with every byte escaped.
const MAX_BODY_BYTES = 64 * 2 ** 20;

const BUSY: Receipt = { outcome: 'busy' };
const SEEN = {
  repeat: { error: { code: 'repeat', message: 'This delivery has come before, and is not taken again.' } },
  conflict: { error: { code: 'conflict', message: 'This key has come before, with other content.' } },
};

export interface WebhookSettings {
  store: Store;
  chats: Chats;
  /** Whether a reply in this thread would go out now. */
  canReply(thread: Thread): boolean;
}

/** Takes Wakeful's deliveries. It reads any status but 200, 410 and 429 as `unknown`, and never sends that one again. */
export function webhooks({ store: { threads, ledger }, chats, canReply }: WebhookSettings): Hono {
  const live = (id: string): Thread | undefined => {
    const thread = threads.get(id);
    return thread?.isArchived ? undefined : thread;
  };

  return new Hono().post('/:thread', bodyLimit({ maxSize: MAX_BODY_BYTES }), async (c) => {
    const request = { headers: c.req.raw.headers, body: await c.req.text() };
    const known = ledger.statusOf(c.req.header('webhook-id') ?? '', request.body);
    if (known !== 'new') return c.json(SEEN[known], 409);

    // A thread that is gone has no secret to check with, and saying so changes nothing here.
    const thread = live(c.req.param('thread'));
    if (!thread) return c.json({ outcome: 'gone' } satisfies Receipt, 410);
    if (chats.isStopping) return c.json(BUSY, 429);

    const threadChat = chats.of(thread);
    const chat = await threadChat.chat;
    const delivery = await chat.verify(request).catch((error: unknown) => {
      if (error instanceof WakefulError) return error;
      throw error;
    });
    if (delivery instanceof WakefulError) {
      const { code, message, status } = delivery;
      return Response.json({ error: { code, message } }, { status });
    }

    // Claimed ahead of `busy` too: that batch comes again under a new key, so this one must never run.
    const keyStatus = ledger.claim(delivery.key, request.body);
    if (keyStatus !== 'new') return c.json(SEEN[keyStatus], 409);

    // A directive is for the agent alone, so it must not wait for Telegram or Slack.
    if (delivery.kind === 'wake' && !(canReply(thread) && threadChat.takesWakes)) return c.json(BUSY, 429);
    return c.json(await chat.deliver(delivery));
  });
}

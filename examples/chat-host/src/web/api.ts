import { once } from 'node:events';
import { type Context, Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import type { Chats } from '../chats/chats.ts';
import type { ThreadChat } from '../chats/thread-chat.ts';
import type { Store } from '../store/store.ts';
import { type Thread, WEB } from '../store/threads.ts';
import type { View } from '../view.ts';
import { type Push, subscriptionSchema } from './push.ts';

const MAX_MESSAGE_LENGTH = 100_000;
const MAX_BODY_BYTES = 2 ** 20;
const TOO_LONG = 'A message may have up to 100,000 characters.';
const WAIT_MS = 25_000;

const messageSchema = z.strictObject({
  text: z.string().max(MAX_MESSAGE_LENGTH, TOO_LONG).regex(/\S/, 'A message needs some text.'),
});
const viewSchema = z.strictObject({
  thread: z.string().optional(),
  count: z.coerce.number().int().min(1).default(200),
  after: z.string().optional(),
});

export interface ApiSettings {
  store: Store;
  chats: Chats;
  push: Push;
  token: string;
}

/** What the page calls. */
export function api({ store, chats, push, token }: ApiSettings): Hono {
  const { db, threads, entries, watches } = store;
  const app = new Hono();

  const threadOf = (c: Context): Thread => {
    const thread = threads.get(c.req.param('id') ?? '');
    if (thread?.channel !== WEB) throw new HTTPException(404, { message: 'There is no such thread.' });
    return thread;
  };

  const liveChatOf = (c: Context): ThreadChat => {
    const thread = threadOf(c);
    if (thread.isArchived || thread.isTerminated) throw new HTTPException(409, { message: 'This thread has ended.' });
    return chats.of(thread);
  };

  // A header, and no cookie: a browser sends cookies to every port of a host, and this token is as good as a shell.
  app.use(bearerAuth({ token }));
  app.use(bodyLimit({ maxSize: MAX_BODY_BYTES, onError: (c) => c.text(TOO_LONG, 413) }));

  app.get('/view', async (c) => {
    const { thread, count, after } = check(viewSchema, c.req.query());
    if (after === db.revision) await Promise.allSettled([once(db, 'change', { signal: AbortSignal.timeout(WAIT_MS) })]);

    const listed = threads.onWeb().map(({ channel, address, awaited, isInTurn, ...shown }) => shown);
    const id = listed.find((shown) => shown.id === thread)?.id ?? '';
    return c.json({
      revision: db.revision,
      pushKey: push.publicKey,
      threads: listed,
      ...entries.latest(id, count),
      watches: watches.of(id),
    } satisfies View);
  });

  app.post('/threads', async (c) => {
    const { text } = await bodyOf(c, messageSchema);
    const thread = threads.create(text);
    chats.of(thread).ask(text);
    return c.json({ id: thread.id }, 201);
  });

  app.post('/threads/:id/messages', async (c) => {
    const { text } = await bodyOf(c, messageSchema);
    const thread = threadOf(c);
    if (thread.isTerminated) return c.text('A monitor has terminated this thread. Begin a new one.', 409);
    if (thread.isArchived) return c.text('This thread is archived. Restore it first.', 409);
    if (thread.isHeld) return c.text('A monitor has put this thread on hold. Release it first.', 409);

    chats.of(thread).ask(text);
    return c.json({ id: thread.id }, 202);
  });

  app.post('/threads/:id/release', (c) => {
    const thread = threadOf(c);
    if (thread.isHeld) chats.of(thread).release();
    return c.body(null, 202);
  });

  app.post('/threads/:id/stop', (c) => {
    liveChatOf(c).stopTurn();
    return c.body(null, 202);
  });

  app.post('/threads/:id/retry', (c) =>
    liveChatOf(c).retry() ? c.body(null, 202) : c.text('There is nothing to try again.', 409),
  );

  app.post('/threads/:id/approvals/:approval', async (c) => {
    const { isAllowed } = await bodyOf(c, z.strictObject({ isAllowed: z.boolean() }));
    const isFirst = liveChatOf(c).answerApproval(c.req.param('approval'), isAllowed);
    return isFirst ? c.body(null, 202) : c.text('That request is no longer open.', 409);
  });

  app.delete('/threads/:id/watches/:watch', (c) => {
    liveChatOf(c).stopWatch(c.req.param('watch'));
    return c.body(null, 202);
  });

  app.post('/threads/:id/read', async (c) => {
    threads.markRead(threadOf(c).id, (await bodyOf(c, z.strictObject({ last: z.int() }))).last);
    return c.body(null, 204);
  });

  app.patch('/threads/:id', async (c) => {
    const { isArchived } = await bodyOf(c, z.strictObject({ isArchived: z.boolean() }));
    if (isArchived) await chats.archive(threadOf(c));
    else threads.restore(threadOf(c).id);
    return c.body(null, 204);
  });

  app.delete('/threads/:id', async (c) => {
    await chats.delete(threadOf(c));
    return c.body(null, 204);
  });

  app.get('/attachments/:id{\\d+}', (c) => {
    const bytes = entries.attachment(Number(c.req.param('id')));
    return bytes ? c.body(bytes, 200, { 'content-type': 'application/octet-stream' }) : c.notFound();
  });

  app.put('/subscription', async (c) => {
    push.subscribe(await bodyOf(c, subscriptionSchema));
    return c.body(null, 204);
  });

  app.delete('/subscription', async (c) => {
    push.unsubscribe((await bodyOf(c, subscriptionSchema)).endpoint);
    return c.body(null, 204);
  });

  return app;
}

async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const body = await c.req.json().catch(() => {
    throw new HTTPException(400, { message: 'The body must be JSON.' });
  });
  return check(schema, body);
}

function check<T>(schema: z.ZodType<T>, given: unknown): T {
  const { data, error } = schema.safeParse(given);
  if (error) throw new HTTPException(400, { message: z.prettifyError(error) });
  return data;
}

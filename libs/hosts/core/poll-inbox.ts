import { once } from 'node:events';
import type { Delivery } from '../../client/index.ts';
import type { Connection, Link } from './link.ts';
import { pause } from './waiting.ts';

const POLL_MS = 10_000;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 5_000;
// Time for `wakeful down && wakeful up`, or for a supervisor, to bring the service back its own way.
const RESTART_GRACE_MS = 10_000;

export interface Poller {
  link: Link;
  signal: AbortSignal;
  /** Whether an agent would wait for ever if the service stayed down. */
  isAwaited(): boolean;
  onDelivery(delivery: Delivery, connection: Connection): Promise<void> | void;
  /** The inbox is empty for now. */
  onDrained(): void;
}

/** Takes deliveries until the signal aborts, and finds the service again whenever it is lost. */
export async function pollInbox(poller: Poller): Promise<void> {
  const { link, signal } = poller;
  let lastAnswerAt = performance.now();
  let retryMs = FIRST_RETRY_MS;

  while (!signal.aborted) {
    let connection: Connection | undefined;
    try {
      const mayStart = poller.isAwaited() && performance.now() - lastAnswerAt > RESTART_GRACE_MS;
      connection = await link.connect({ mayStart });
      await drain(poller, connection);
      retryMs = FIRST_RETRY_MS;
    } catch {
      // The link is still good, and is needed to end the conversation.
      if (signal.aborted) return;

      // The link tells the user, if opening it again fails too.
      if (connection) link.lose(connection);
      await untilUp(poller, retryMs);
      retryMs = Math.min(2 * retryMs, LAST_RETRY_MS);
    }
    if (connection) lastAnswerAt = performance.now();
  }
}

/** Waits for one delivery and takes all that stand behind it, so that they can share a turn. */
async function drain({ signal, onDelivery, onDrained }: Poller, connection: Connection): Promise<void> {
  try {
    for (let waitMs = POLL_MS; !signal.aborted; waitMs = 0) {
      const delivery = await connection.client.takeDelivery({ waitMs, signal });
      if (!delivery) return;
      await onDelivery(delivery, connection);
    }
  } finally {
    onDrained();
  }
}

/** A tool call may open the link before the wait is over. */
async function untilUp({ link, signal }: Poller, withinMs: number): Promise<void> {
  const over = new AbortController();
  await Promise.race([pause(withinMs, signal), once(link, 'up', { signal: over.signal })]);
  over.abort();
}

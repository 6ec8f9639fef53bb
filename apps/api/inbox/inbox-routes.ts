import { z } from 'zod';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import {
  type Delivery,
  deliverySchema,
  inboxQuerySchema,
  type ReceiptResult,
  receiptResultSchema,
  receiptSchema,
} from '../../../libs/shared/contract/deliveries.ts';
import { settleAttempt } from '../../../libs/shared/operations/attempts.ts';
import type { InboxFilter } from '../../../libs/shared/operations/inbox.ts';
import { takeFromInbox, undoTake } from '../../../libs/shared/operations/inbox.ts';
import { openDelivery } from '../../../libs/shared/operations/open-delivery.ts';
import { randomId } from '../../../libs/shared/platform/crypto/ids.ts';
import { isOutage } from '../../../libs/shared/platform/store/errors.ts';
import { logStoreError, persistently } from '../../../libs/shared/platform/store/retry.ts';
import { ApiError, conversationAway, conversationEnded } from '../http/api-error.ts';
import type { Routes } from '../http/routes.ts';
import type { Topics } from '../topics.ts';

const RECHECK_MS = 15_000;
// Each check renews the conversation's lease, which must not run out under a poll that is still open.
const CHECKS_PER_LEASE = 3;

export function addInboxRoutes(routes: Routes, backend: Backend, topics: Topics): void {
  routes.add(
    {
      method: 'get',
      path: '/v1/inbox',
      operationId: 'takeDelivery',
      summary: 'Take the next delivery, waiting for one if asked to',
      roles: ['conversation'],
      query: inboxQuerySchema,
      responses: {
        200: { description: 'No one else will get it. Send its receipt.', schema: deliverySchema },
        204: { description: 'None came in time.' },
      },
    },
    async (c, { caller, query }) => {
      // Hono answers HEAD by running GET and discarding the body, which here would lose a delivery.
      if (c.req.method === 'HEAD') return c.body(null, 204);

      const { uid, leaseMs } = caller.conversation;
      const { signal } = c.req.raw;
      const filter = { conversation: uid, kinds: query.kinds?.split(','), agentId: query.agentId };
      const recheckMs = Math.min(RECHECK_MS, leaseMs / CHECKS_PER_LEASE);
      const wait = { withinMs: query.waitMs, recheckMs, signal, endsAtShutdown: true };

      const delivery = await topics.waitFor(uid, wait, () =>
        take(backend, filter, { pollerLeft: signal, closing: topics.closing }),
      );
      return delivery ? c.json(delivery) : c.body(null, 204);
    },
  );

  routes.add(
    {
      method: 'post',
      path: '/v1/inbox/{key}',
      operationId: 'sendReceipt',
      summary: 'Say what became of a delivery',
      roles: ['conversation'],
      params: z.object({ key: z.string() }),
      body: receiptSchema,
      responses: { 200: { description: 'Repeating it changes nothing.', schema: receiptResultSchema } },
    },
    async (c, { caller, params, body }) => {
      const { uid } = caller.conversation;
      const attemptId = backend.keyring.attemptOf(uid, params.key);
      if (!attemptId) {
        throw new ApiError('delivery_not_found', 'This conversation was sent no such key. Use the delivery\'s "key".');
      }

      const recorded = await settleAttempt(backend.store, { conversation: uid, attemptId }, body);
      return c.json({ recorded } satisfies ReceiptResult);
    },
  );
}

async function take(
  backend: Backend,
  filter: InboxFilter & { conversation: string },
  { pollerLeft, closing }: { pollerLeft: AbortSignal; closing: AbortSignal },
): Promise<Delivery | undefined> {
  const { store, config, log } = backend;

  for (;;) {
    const name = { conversation: filter.conversation, takeId: randomId() };
    // What this request takes and cannot pass on goes back, or its watch would wait out the receipt for nothing.
    const putBack = (): Promise<void> =>
      persistently(closing, () => undoTake(store, name)).catch((error: unknown) =>
        logStoreError(log, error, 'Could not put a delivery back'),
      );

    try {
      const { attempt, ended, away } = await takeFromInbox(store, {
        ...filter,
        ...name,
        receiptTimeoutMs: config.delivery.receiptTimeoutMs,
      });
      if (ended) throw conversationEnded();
      if (away) throw conversationAway();
      if (!attempt) return undefined;
      if (pollerLeft.aborted) return await putBack().then(() => undefined);

      const delivery = await openDelivery(backend, attempt);
      if (delivery) return delivery;
    } catch (error) {
      if (isOutage(error)) void putBack();
      throw error;
    }
  }
}

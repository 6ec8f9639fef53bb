import { z } from 'zod';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import { machineName, pageOf, pageQuery, stateFilter, text } from '../../../libs/shared/contract/fields.ts';
import { isQuickToCompile } from '../../../libs/shared/contract/line-patterns.ts';
import {
  type StopReceipt,
  startReceiptSchema,
  startRequestSchema,
  stopReceiptSchema,
  watchSchema,
} from '../../../libs/shared/contract/watches.ts';
import { isWatchId } from '../../../libs/shared/platform/crypto/ids.ts';
import { isStoreDiskFull } from '../../../libs/shared/platform/store/errors.ts';
import type { Store } from '../../../libs/shared/platform/store/store.ts';
import { checkPatterns } from '../../../libs/shared/watches/patterns/check-patterns.ts';
import type { Scope } from '../../../libs/shared/watches/stored-watches.ts';
import { getWatch, listWatches, stopWatch } from '../../../libs/shared/watches/stored-watches.ts';
import type { WatchRecord } from '../../../libs/shared/watches/watch-record.ts';
import { isReleased } from '../../../libs/shared/watches/watch-record.ts';
import { conversationInScope, scopeQuery } from '../conversations/scope.ts';
import type { Gatekeeper } from '../gates/gatekeeper.ts';
import { ApiError, noSuchWatch } from '../http/api-error.ts';
import type { Caller } from '../http/authenticate.ts';
import type { Routes } from '../http/routes.ts';
import type { Topics } from '../topics.ts';
import { findStartDenial } from './find-denial.ts';
import { collectLastLines } from './last-lines.ts';
import { labelledProjections, projectionOf } from './projection.ts';
import { startWatch } from './start-watch.ts';
import { stopUnrecorded } from './stop-unrecorded.ts';

// A stop answers once the processes are gone, so that a start right after it finds the slot free.
const RELEASE_WAIT = { withinMs: 3_000, recheckMs: 500 };

const ONE = { path: '/v1/watches/{id}', params: z.object({ id: z.string() }) };

export function addWatchRoutes(routes: Routes, backend: Backend, topics: Topics, gatekeeper: Gatekeeper): void {
  const { store } = backend;

  routes.add(
    {
      method: 'post',
      path: '/v1/watches',
      operationId: 'startWatch',
      needsHost: true,
      summary: 'Start a watch: the Monitor tool',
      roles: ['conversation'],
      headers: z.object({ 'idempotency-key': text(1_000).optional().describe('A repeat starts nothing more.') }),
      body: startRequestSchema,
      codes: { invalid: 'monitor_invalid', storeFails: 'monitor_store_error' },
      responses: {
        201: { description: 'The command has started.', schema: startReceiptSchema },
        202: { description: 'Its watcher has claimed it, but is slow.', schema: startReceiptSchema },
      },
    },
    async (c, { caller, headers, body }) => {
      // The body's schema has checked the patterns that are quick to compile.
      const badPatterns = !isQuickToCompile(body) && (await checkPatterns(body));
      if (badPatterns) throw ApiError.from(badPatterns);

      const start = { conversation: caller.conversation, request: body, idempotencyKey: headers['idempotency-key'] };
      const receipt = await startWatch(backend, topics, {
        ...start,
        denial: await findStartDenial(backend, gatekeeper, start),
      });
      return c.json(receipt, receipt.state === 'starting' ? 202 : 201);
    },
  );

  routes.add(
    {
      method: 'get',
      path: '/v1/watches',
      operationId: 'listWatches',
      summary: 'List watches, newest first',
      roles: ['conversation', 'operator'],
      query: z.strictObject({ ...pageQuery, ...scopeQuery, state: stateFilter, machine: machineName.optional() }),
      responses: { 200: { description: 'One page.', schema: pageOf(watchSchema) } },
    },
    async (c, { caller, query: { conversation, state, machine, ...page } }) => {
      const scope = await scopeOf(backend, caller, conversation);
      const { items, nextCursor } = await listWatches(store, { ...scope, ...page, filter: { state, machine } });
      const shown = caller.role === 'operator' ? await labelledProjections(store, items) : items.map(projectionOf);
      return c.json({ items: shown, nextCursor });
    },
  );

  routes.add(
    {
      ...ONE,
      method: 'get',
      operationId: 'getWatch',
      summary: 'Read a watch',
      roles: ['conversation', 'operator'],
      query: z.strictObject(scopeQuery),
      responses: { 200: { description: 'Its projection.', schema: watchSchema } },
    },
    async (c, { caller, params: { id }, query }) => {
      const scope = await scopeOf(backend, caller, query.conversation);
      const watch = isWatchId(id) && (await getWatch(store, { ...scope, id }));
      if (!watch) throw noSuchWatch();
      return c.json(projectionOf(watch));
    },
  );

  routes.add(
    {
      ...ONE,
      method: 'delete',
      operationId: 'stopWatch',
      summary: 'Stop a watch: the MonitorStop tool',
      roles: ['conversation', 'operator'],
      query: z.strictObject({
        ...scopeQuery,
        quiet: z.enum(['true', 'false']).optional().describe('Send no wake. A conversation gets the last lines here.'),
      }),
      responses: { 200: { description: 'It has ended, now or before.', schema: stopReceiptSchema } },
    },
    async (c, { caller, params: { id }, query }) => {
      const scope = await scopeOf(backend, caller, query.conversation);
      const message = caller.role === 'operator' ? 'An operator stopped it.' : 'It was stopped from this conversation.';
      const quiet = query.quiet === 'true';
      // An operator may not read output.
      const keepLines = quiet && caller.role === 'conversation';
      const found = isWatchId(id) && (await getWatch(store, { ...scope, id }));
      if (!found) throw noSuchWatch();

      const result = await stopWatch(store, id, { quiet, keepLines, message }).catch((error: unknown) => {
        if (!isStoreDiskFull(error)) throw error;
        return stopUnrecorded(store, found);
      });
      if (!result) throw noSuchWatch();

      const { watch, stopped } = result;
      if (!isReleased(watch)) await topics.waitFor(id, RELEASE_WAIT, () => readReleased(store, id));

      const last = keepLines ? await collectLastLines(backend, watch) : {};
      return c.json({ monitor_id: id, state: watch.state, stopped, ...last } satisfies StopReceipt);
    },
  );
}

/** A conversation sees its own watches. An operator sees those of the conversation that they name, or all. */
async function scopeOf(backend: Backend, caller: Caller, named: string | undefined): Promise<Scope> {
  return { conversation: (await conversationInScope(backend, caller, named))?.uid };
}

async function readReleased(store: Store, id: string): Promise<WatchRecord | undefined> {
  const watch = await getWatch(store, { id });
  return watch && isReleased(watch) ? watch : undefined;
}

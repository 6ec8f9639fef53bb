import { z } from 'zod';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import { conversationId } from '../../../libs/shared/contract/conversations.ts';
import { historyDeletionSchema, historySchema } from '../../../libs/shared/contract/history.ts';
import { deleteHistory, foldJournal, readHistory } from '../../../libs/shared/operations/history/stored-history.ts';
import { isStoreDiskFull } from '../../../libs/shared/platform/store/errors.ts';
import { parseAge } from '../../../libs/shared/platform/time/duration.ts';
import type { Routes } from '../http/routes.ts';
import { showSummary } from './show-summary.ts';

const ALL = { path: '/v1/history', roles: ['operator'] } as const;

const isTime = (text: string): boolean => z.iso.datetime({ offset: true }).safeParse(text).success;

const sinceSchema = z
  .string()
  .refine((text) => parseAge(text) !== undefined || isTime(text), {
    error: 'must be an ISO time with its zone, or an age such as 12h or 7d',
  })
  .describe('An ISO time, or an age such as 12h. Those that have not ended are always given. Default: all.');

/** `onErased` hears that summaries were deleted. */
export function addHistoryRoutes(routes: Routes, { store }: Backend, onErased: () => void): void {
  routes.add(
    {
      ...ALL,
      method: 'get',
      operationId: 'getHistory',
      summary: 'A summary of each conversation, ended ones too, the latest first',
      query: z.strictObject({ since: sinceSchema.optional() }),
      responses: { 200: { description: 'All of the period.', schema: historySchema } },
    },
    async (c, { query: { since } }) => {
      // On a full disk, what was folded before can still be read.
      await foldJournal(store).catch((error: unknown) => isStoreDiskFull(error) || Promise.reject(error));

      const age = since === undefined ? undefined : parseAge(since);
      const from = age === undefined ? since && Date.parse(since) : store.clock.now().wallMs - age;
      return c.json({ items: (await readHistory(store, from || 0)).map(showSummary) });
    },
  );

  routes.add(
    {
      ...ALL,
      method: 'delete',
      operationId: 'deleteHistory',
      summary: "Delete one conversation's summaries, or all",
      query: z.strictObject({ conversation: conversationId.optional() }),
      responses: { 200: { description: 'They are gone.', schema: historyDeletionSchema } },
    },
    async (c, { query }) => {
      await foldJournal(store);
      const deleted = await deleteHistory(store, query.conversation);
      if (deleted > 0) onErased();
      return c.json({ deleted });
    },
  );
}

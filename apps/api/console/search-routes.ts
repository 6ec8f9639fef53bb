import { z } from 'zod';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import { type Found, foundOf } from '../../../libs/shared/contract/console.ts';
import { conversationSchema } from '../../../libs/shared/contract/conversations.ts';
import { machineName, pageQuery, text } from '../../../libs/shared/contract/fields.ts';
import { monitorSchema } from '../../../libs/shared/contract/monitors.ts';
import { watchSchema } from '../../../libs/shared/contract/watches.ts';
import { storedSettings } from '../../../libs/shared/conversations/conversation-of.ts';
import {
  awayOf,
  CONVERSATION,
  CONVERSATION_LIST,
  type ConversationRecord,
  holdOf,
} from '../../../libs/shared/conversations/conversation-record.ts';
import { readMonitors } from '../../../libs/shared/monitors/stored-monitors.ts';
import type { RecordType } from '../../../libs/shared/platform/store/record-type.ts';
import type { Store } from '../../../libs/shared/platform/store/store.ts';
import { WATCH, WATCH_LIST } from '../../../libs/shared/watches/watch-indexes.ts';
import type { WatchRecord } from '../../../libs/shared/watches/watch-record.ts';
import { labelsOf } from '../conversations/labels.ts';
import { showConversation } from '../conversations/show-conversation.ts';
import type { Routes } from '../http/routes.ts';
import { viewOfStored } from '../monitors/monitor-view.ts';
import { labelledProjections } from '../watches/projection.ts';

const MAX_CONVERSATIONS = 500;

const SEARCH = { method: 'get', roles: ['operator'] } as const;
const searchQuery = {
  limit: pageQuery.limit,
  offset: z.coerce.number().int().min(0).default(0),
  state: text(50).optional(),
  text: text(200).optional().describe('Part of an id, a label or a description, in any letter case.'),
};

interface Range {
  offset: number;
  limit: number;
}

/** Lists for a person: they can be searched, are counted, and can be paged in both directions. */
export function addSearchRoutes(routes: Routes, backend: Backend): void {
  const { store, durableSeal } = backend;

  routes.add(
    {
      ...SEARCH,
      path: '/v1/search/watches',
      operationId: 'searchWatches',
      summary: 'Search watches, newest first',
      query: z.strictObject({ ...searchQuery, machine: machineName.optional() }),
      responses: { 200: { description: 'One page, and the count.', schema: foundOf(watchSchema) } },
    },
    async (c, { query: { text, state, machine, ...range } }) => {
      const filter = async (all: WatchRecord[]): Promise<WatchRecord[]> => {
        const labels = await labelsOf(store, text ? all.map(({ conversation }) => conversation) : []);
        return all.filter(
          (watch) =>
            (state ?? watch.state) === watch.state &&
            (machine ?? watch.machine) === watch.machine &&
            holds(text, watch.id, watch.description, watch.conversationId, labels.get(watch.conversation)),
        );
      };

      const { items, total } = await search(
        store,
        WATCH,
        WATCH_LIST,
        range,
        Boolean(text || state || machine) && filter,
      );
      return c.json({ items: await labelledProjections(store, items), total });
    },
  );

  routes.add(
    {
      ...SEARCH,
      path: '/v1/search/conversations',
      operationId: 'searchConversations',
      summary: 'Search conversations, newest first. A state may also be held or away',
      query: z.strictObject(searchQuery),
      responses: { 200: { description: 'One page, and the count.', schema: foundOf(conversationSchema) } },
    },
    async (c, { query: { text, state, ...range } }) => {
      const fits = (record: ConversationRecord): boolean =>
        (state === undefined || [record.state, holdOf(record) && 'held', awayOf(record) && 'away'].includes(state)) &&
        holds(text, record.id, storedSettings(record).label);
      const filter = Boolean(text || state) && ((all: ConversationRecord[]) => all.filter(fits));

      const { items, total } = await search(store, CONVERSATION, CONVERSATION_LIST, range, filter);
      return c.json({ items: items.map((record) => showConversation(record, durableSeal, 'operator')), total });
    },
  );

  routes.add(
    {
      ...SEARCH,
      path: '/v1/search/monitors',
      operationId: 'searchMonitors',
      summary: `The tree monitors of the ${MAX_CONVERSATIONS} newest conversations, those that have not ended first`,
      responses: {
        200: {
          description: 'Each monitor once for each conversation.',
          schema: z.object({ items: z.array(monitorSchema), conversationsLeftOut: z.int() }),
        },
      },
    },
    async (c) => {
      const all = await store.readMany(CONVERSATION, await store.call('ZREVRANGE', CONVERSATION_LIST, 0, -1));
      const isOver = ({ state }: ConversationRecord): number => Number(state === 'ended');
      const shown = all.sort((left, right) => isOver(left) - isOver(right)).slice(0, MAX_CONVERSATIONS);

      const monitors = shown.map(async (conversation) =>
        (await readMonitors(store, conversation.uid)).map((stored) => viewOfStored(backend, conversation, stored)),
      );
      return c.json({ items: (await Promise.all(monitors)).flat(), conversationsLeftOut: all.length - shown.length });
    },
  );
}

/** With no filter, only the page is read. */
async function search<Value>(
  store: Store,
  type: RecordType<Value>,
  list: string,
  { offset, limit }: Range,
  filter: false | ((all: Value[]) => Value[] | Promise<Value[]>),
): Promise<Found<Value>> {
  const read = async (from: number, to: number): Promise<Value[]> =>
    store.readMany(type, await store.call('ZREVRANGE', list, from, to));
  if (!filter) return { items: await read(offset, offset + limit - 1), total: await store.call('ZCARD', list) };

  const fitting = await filter(await read(0, -1));
  return { items: fitting.slice(offset, offset + limit), total: fitting.length };
}

function holds(text: string | undefined, ...fields: (string | undefined)[]): boolean {
  const wanted = text?.trim().toLowerCase();
  return !wanted || fields.some((field) => field?.toLowerCase().includes(wanted));
}

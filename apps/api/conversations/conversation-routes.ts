import { z } from 'zod';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import {
  type Conversation,
  conversationId,
  conversationSchema,
  endQuerySchema,
  type OpenedConversation,
  openedSchema,
  openQuerySchema,
  settingsSchema,
} from '../../../libs/shared/contract/conversations.ts';
import { pageOf, pageQuery, stateFilter } from '../../../libs/shared/contract/fields.ts';
import type { ConversationRecord } from '../../../libs/shared/conversations/conversation-record.ts';
import { getConversation, listConversations } from '../../../libs/shared/conversations/stored-conversations.ts';
import { endConversation } from '../../../libs/shared/operations/close-conversation.ts';
import { leaveConversation } from '../../../libs/shared/operations/leave-conversation.ts';
import { openConversation } from '../../../libs/shared/operations/open-conversation.ts';
import { releaseConversation } from '../../../libs/shared/operations/release-conversation.ts';
import { giveEndingsBack } from '../../../libs/shared/operations/resume-conversation.ts';
import { webhookProblem } from '../../../libs/shared/platform/net/addresses.ts';
import { ApiError } from '../http/api-error.ts';
import type { Role } from '../http/authenticate.ts';
import type { Routes } from '../http/routes.ts';
import type { Topics } from '../topics.ts';
import { awaitMonitors } from './await-monitors.ts';
import { existing } from './scope.ts';
import { changeOf } from './settings.ts';
import { showConversation } from './show-conversation.ts';

const ONE = { path: '/v1/conversations/{id}', params: z.object({ id: conversationId }) };

export function addConversationRoutes(routes: Routes, backend: Backend, topics: Topics): void {
  const { config, keyring, durableSeal, store } = backend;
  const show = (record: ConversationRecord, role: Role): Conversation => showConversation(record, durableSeal, role);

  routes.add(
    {
      ...ONE,
      method: 'put',
      operationId: 'openConversation',
      summary: 'Open or resume a conversation, or change the fields that are named',
      roles: ['host'],
      query: openQuerySchema,
      body: settingsSchema,
      responses: { 200: { description: 'It is open.', schema: openedSchema } },
    },
    async (c, { params: { id }, query, body }) => {
      const { delivery } = body;
      const problem =
        delivery?.type === 'webhook' && webhookProblem(delivery.url, config.delivery.allowedWebhookOrigins);
      if (problem) throw new ApiError('invalid_request', `"delivery.url" ${problem}.`);

      const result = await openConversation(
        store,
        id,
        changeOf(id, body, durableSeal, backend.redactor()),
        query.resume === 'true',
      );
      if ('machineFixed' in result) {
        throw new ApiError(
          'machine_fixed',
          `It has live watches on machine "${result.machineFixed}". Stop them first.`,
        );
      }

      await awaitMonitors(backend, topics, result.conversation);

      const { uid, state, webhook } = result.conversation;
      const token = keyring.token({ role: 'conversation', uid });
      const webhookSecret = webhook ? keyring.webhookSecret(uid) : undefined;
      return c.json({ id, state, token, webhookSecret, resumed: result.resumed } satisfies OpenedConversation);
    },
  );

  routes.add(
    {
      method: 'get',
      path: '/v1/conversations',
      operationId: 'listConversations',
      summary: 'List conversations, newest first',
      roles: ['host', 'operator'],
      query: z.strictObject({ ...pageQuery, state: stateFilter }),
      responses: { 200: { description: 'One page.', schema: pageOf(conversationSchema) } },
    },
    async (c, { caller, query: { state, ...page } }) => {
      const found = await listConversations(store, { ...page, filter: { state } });
      return c.json({ ...found, items: found.items.map((record) => show(record, caller.role)) });
    },
  );

  routes.add(
    {
      ...ONE,
      method: 'get',
      operationId: 'getConversation',
      summary: 'Read a conversation',
      roles: ['host', 'operator'],
      responses: { 200: { description: 'The conversation.', schema: conversationSchema } },
    },
    async (c, { caller, params }) => c.json(show(existing(await getConversation(store, params.id)), caller.role)),
  );

  routes.add(
    {
      ...ONE,
      method: 'post',
      path: `${ONE.path}/release`,
      operationId: 'releaseConversation',
      summary: 'Lift a hold, so that the agents go on',
      roles: ['host', 'operator'],
      responses: { 200: { description: 'It is not held, now or before.', schema: conversationSchema } },
    },
    async (c, { caller, params }) => {
      const { uid } = existing(await getConversation(store, params.id));
      return c.json(show(existing(await releaseConversation(store, durableSeal, uid)), caller.role));
    },
  );

  routes.add(
    {
      ...ONE,
      method: 'delete',
      operationId: 'endConversation',
      summary: 'End a conversation: cancel its watches, and drop what was undelivered',
      roles: ['host'],
      query: endQuerySchema,
      responses: { 200: { description: 'It has ended or is away, now or before.', schema: conversationSchema } },
    },
    async (c, { caller, params, query }) => {
      const { uid } = existing(await getConversation(store, params.id));
      if (query.retell === 'true') await giveEndingsBack(store, uid);

      const after = query.keep ? leaveConversation(store, uid) : endConversation(store, { uid, reason: 'deleted' });
      return c.json(show(existing(await after), caller.role));
    },
  );
}

import { z } from 'zod';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import {
  type ConsoleLink,
  consoleLinkSchema,
  type Moment,
  type Overview,
  overviewSchema,
  timelineEntrySchema,
} from '../../../libs/shared/contract/console.ts';
import { conversationId } from '../../../libs/shared/contract/conversations.ts';
import { pageOf, pageQuery } from '../../../libs/shared/contract/fields.ts';
import { getConversation } from '../../../libs/shared/conversations/stored-conversations.ts';
import type { TimelineEntry } from '../../../libs/shared/deliveries/timeline.ts';
import { readTimeline } from '../../../libs/shared/deliveries/timeline.ts';
import { monitorPlaces } from '../../../libs/shared/monitors/places.ts';
import { readConfigHealth } from '../../../libs/shared/operations/config-reports.ts';
import { readFleet, readTrouble } from '../../../libs/shared/operations/fleet.ts';
import { randomId } from '../../../libs/shared/platform/crypto/ids.ts';
import { isoTime } from '../../../libs/shared/platform/time/iso-time.ts';
import { existing } from '../conversations/scope.ts';
import { showConversation } from '../conversations/show-conversation.ts';
import { machinesOf, statusOf } from '../fleet/health.ts';
import { pageOfList } from '../http/page-of-list.ts';
import type { Routes } from '../http/routes.ts';
import { viewOfStored } from '../monitors/monitor-view.ts';
import { labelledProjections } from '../watches/projection.ts';
import { issueLink } from './links.ts';
import { SIGN_IN_PATH } from './serve-console.ts';

const LINK_LIFE_MS = 60_000;
const MAX_TROUBLED = 10;

export function addConsoleRoutes(routes: Routes, backend: Backend): void {
  const { store, keyring } = backend;

  routes.add(
    {
      method: 'post',
      path: '/v1/console-links',
      operationId: 'createConsoleLink',
      summary: 'Make a link that signs a browser in to the console',
      roles: ['operator'],
      responses: { 200: { description: 'It works once, for a minute.', schema: consoleLinkSchema } },
    },
    async (c) => {
      const code = randomId() + randomId();
      await issueLink(store, keyring.fingerprint(code), LINK_LIFE_MS);
      return c.json({
        path: `${SIGN_IN_PATH}?code=${code}`,
        expiresAt: isoTime(Date.now() + LINK_LIFE_MS),
      } satisfies ConsoleLink);
    },
  );

  routes.add(
    {
      method: 'get',
      path: '/v1/overview',
      operationId: 'getOverview',
      summary: 'The health of the fleet, and what needs attention',
      roles: ['operator'],
      responses: { 200: { description: 'As it is now.', schema: overviewSchema } },
    },
    async (c) => c.json(await overviewOf(backend)),
  );

  routes.add(
    {
      method: 'get',
      path: '/v1/timeline',
      operationId: 'getTimeline',
      summary: "A conversation's last hundred wakes and directives that have settled, newest first",
      roles: ['operator'],
      query: z.strictObject({ ...pageQuery, conversation: conversationId }),
      responses: { 200: { description: 'One page.', schema: pageOf(timelineEntrySchema) } },
    },
    async (c, { query }) => {
      const { uid } = existing(await getConversation(store, query.conversation));
      const entries = (await readTimeline(store, uid)).map((record) => showEntry(backend, record));
      return c.json(pageOfList(entries, query));
    },
  );
}

async function overviewOf(backend: Backend): Promise<Overview> {
  const { store, durableSeal } = backend;
  const [fleet, trouble, config] = await Promise.all([
    readFleet(store),
    readTrouble(store, MAX_TROUBLED),
    readConfigHealth(store, durableSeal),
  ]);
  const { ready, parts } = statusOf(fleet);
  const watches = await labelledProjections(store, trouble.watches);
  const monitors = trouble.monitors.map((stored) => viewOfStored(backend, stored.conversation, stored));
  const held = trouble.held.map((record) => showConversation(record, durableSeal, 'operator'));

  return {
    now: isoTime(fleet.now),
    status: { ready, parts: { ...parts, config } },
    machines: machinesOf(fleet),
    openConversations: trouble.openConversations,
    attention: { watches, monitors, held, leftOut: trouble.total - watches.length - monitors.length - held.length },
  };
}

function showEntry({ durableSeal }: Backend, record: TimelineEntry): Moment {
  const settled = { at: isoTime(record.at), agentId: record.agentId, outcome: record.outcome };
  if (record.kind === 'wake') {
    const { kind, monitorId, description, lines, ending = null, silent = false } = record;
    return { ...settled, kind, monitorId, description, lines, ending, silent };
  }

  const { monitor, message } = durableSeal.mustOpen(monitorPlaces.directive(record.directiveId), record.sealed);
  return { ...settled, kind: record.kind, monitor, message };
}

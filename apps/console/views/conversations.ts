import type { Found } from '../../../libs/shared/contract/console.ts';
import type { Conversation } from '../../../libs/shared/contract/conversations.ts';
import { commandFor } from '../../../libs/shared/notifications/what-to-type.ts';
import { read } from '../api.ts';
import { choice, filters, offsetOf, PAGE_SIZE, pager, search } from '../filters.ts';
import { badge, conversationLink, copyable, empty, note, table, when } from '../parts.ts';
import type { View } from './view.ts';

export function conversationTable(conversations: Conversation[]): Element {
  if (conversations.length === 0)
    return empty('None. Connect an agent, and its conversations appear here:', 'wakeful install claude-code');

  const rows = conversations.map(({ id, label, state, result, hold, away, channel, machine, openedAt }) => ({
    key: id,
    cells: [
      [conversationLink(id, label), hold && copyable(commandFor('release', id))],
      [badge(hold ? 'held' : state), away && badge('away'), result && note(result.name), hold && note(hold.monitor)],
      channel,
      machine ?? 'no machine yet',
      when(openedAt),
    ],
  }));
  return table(['Conversation', 'State', 'Channel', 'Machine', 'Opened'], rows);
}

export const conversationsView: View = async ({ text, state, offset }) => {
  const query = { text, state, offset: offsetOf({ offset }) };
  const { items, total } = await read<Found<Conversation>>('/v1/search/conversations', { ...query, limit: PAGE_SIZE });
  const isFiltered = Object.values(query).some(Boolean);

  return {
    title: 'Conversations',
    content: [
      filters(
        search('label or part of an id', text),
        choice('State', 'state', ['', 'open', 'held', 'away', 'terminated', 'ended'], state),
      ),
      pager('/conversations', query, total),
      items.length === 0 && isFiltered ? empty('No conversation fits these filters.') : conversationTable(items),
    ],
  };
};

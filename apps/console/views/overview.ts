import type { Conversation } from '../../../libs/shared/contract/conversations.ts';
import type { Watch } from '../../../libs/shared/contract/watches.ts';
import { readPage } from '../api.ts';
import { h } from '../dom.ts';
import { badge, empty, link, section, table, when } from '../parts.ts';
import { attention } from './attention.ts';
import { conversationTable } from './conversations.ts';
import type { View } from './view.ts';
import { TRY_A_WATCH, watchTable } from './watch-table.ts';

const SHOWN = 8;

export const overviewView: View = async (_query, overview) => {
  const { machines, openConversations } = overview;
  const liveWatches = machines.reduce((sum, { activeWatches }) => sum + activeWatches, 0);

  // Asking for no more than there are spares the service a search through all that have ended.
  const newest = async <Item>(path: string, state: string, count: number): Promise<Item[]> =>
    count > 0 ? (await readPage<Item>(path, { state, limit: Math.min(count, SHOWN) })).items : [];
  const [watches, conversations] = await Promise.all([
    newest<Watch>('/v1/watches', 'running', liveWatches),
    newest<Conversation>('/v1/conversations', 'open', openConversations),
  ]);

  const machineRows = machines.map(({ name, state, activeWatches, maxActive, lastSeenAt }) => ({
    key: name,
    cells: [
      link('/watches', { machine: name }, name),
      badge(state),
      [
        h('meter', { value: activeWatches, max: maxActive, high: 0.9 * maxActive, 'aria-hidden': 'true' }),
        activeWatches,
        ' of ',
        maxActive,
      ],
      when(lastSeenAt),
    ],
  }));

  return {
    title: 'Overview',
    content: [
      attention(overview),
      section(
        'Live watches',
        liveWatches > 0 && link('/watches', { state: 'running' }, 'All ', liveWatches),
        watches.length > 0
          ? watchTable(watches)
          : empty('No agent is waiting on anything. Try a watch yourself:', TRY_A_WATCH),
      ),
      section(
        'Open conversations',
        openConversations > 0 && link('/conversations', { state: 'open' }, 'All ', openConversations),
        conversationTable(conversations),
      ),
      section(
        'Machines',
        null,
        machines.length > 0
          ? table(['Machine', 'Health', 'Watches', 'Last seen'], machineRows)
          : empty('No watcher has started. Start one:', 'wakeful run watcher'),
      ),
    ],
  };
};

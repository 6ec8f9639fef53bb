import type { Watch } from '../../../libs/shared/contract/watches.ts';
import { Refused, readPage } from '../api.ts';
import { h } from '../dom.ts';
import { choice, empty, pager } from '../parts.ts';
import type { View } from './view.ts';
import { TRY_A_WATCH, watchTable } from './watch-table.ts';

const PAGE_SIZE = 50;
const STATES = [
  'running',
  'starting',
  'exited',
  'matched',
  'source_ended',
  'timed_out',
  'cancelled',
  'rate_limited',
  'spawn_failed',
  'interrupted',
];

export const watchesView: View = async ({ state, machine, conversation, cursor }, { machines }) => {
  const query = { state, machine, conversation, cursor };
  // A conversation that does not exist has no watches, and the filter must stay there to be mended.
  const { items, nextCursor } = await readPage<Watch>('/v1/watches', { ...query, limit: PAGE_SIZE }).catch((error) => {
    if (error instanceof Refused && [400, 404].includes(error.status)) return { items: [], nextCursor: null };
    throw error;
  });

  const filters = h(
    'form.filters',
    { 'data-key': 'filters', role: 'search' },
    choice('State', 'state', STATES, state),
    choice(
      'Machine',
      'machine',
      machines.map(({ name }) => name),
      machine,
    ),
    h(
      'label',
      {},
      h('span', {}, 'Conversation'),
      h('input', { name: 'conversation', type: 'search', value: conversation, placeholder: 'its whole id' }),
    ),
  );
  const nothing =
    state || machine || conversation || cursor
      ? empty('No watch fits these filters.')
      : empty('No watches yet. Try one:', TRY_A_WATCH);

  return {
    title: 'Watches',
    content: [filters, items.length > 0 ? watchTable(items) : nothing, pager('/watches', query, nextCursor)],
  };
};

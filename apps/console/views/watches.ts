import type { Found } from '../../../libs/shared/contract/console.ts';
import type { Watch } from '../../../libs/shared/contract/watches.ts';
import { read } from '../api.ts';
import { choice, filters, offsetOf, PAGE_SIZE, pager, search } from '../filters.ts';
import { empty } from '../parts.ts';
import type { View } from './view.ts';
import { TRY_A_WATCH, watchTable } from './watch-table.ts';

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

export const watchesView: View = async (
  { conversation, text = conversation, state, machine, offset },
  { machines },
) => {
  const query = { text, state, machine, offset: offsetOf({ offset }) };
  const { items, total } = await read<Found<Watch>>('/v1/search/watches', { ...query, limit: PAGE_SIZE });
  const nothing = Object.values(query).some(Boolean)
    ? empty('No watch fits these filters.')
    : empty('No watches yet. Try one:', TRY_A_WATCH);

  return {
    title: 'Watches',
    content: [
      filters(
        search('description, label or part of an id', text),
        choice('State', 'state', ['', ...STATES], state),
        choice('Machine', 'machine', ['', ...machines.map(({ name }) => name)], machine),
      ),
      pager('/watches', query, total),
      items.length > 0 ? watchTable(items) : nothing,
    ],
  };
};

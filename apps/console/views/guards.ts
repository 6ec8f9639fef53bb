import type { Monitor } from '../../../libs/shared/contract/monitors.ts';
import { read } from '../api.ts';
import { type Child, h } from '../dom.ts';
import { badge, conversationLink, counted, empty, link, note, table } from '../parts.ts';
import { action, faultOf, nameAndKind, work } from './monitor-parts.ts';
import type { View } from './view.ts';

const PLACES_SHOWN = 5;
const UPDATE_MS = 3_000;

export const guardsView: View = async ({ name: chosen }) => {
  const { items, conversationsLeftOut } = await read<{ items: Monitor[]; conversationsLeftOut: number }>(
    '/v1/search/monitors',
  );

  const names = chosen ? [chosen] : [...new Set(items.map(({ name }) => name))].sort();
  const rows = names.flatMap((name) => {
    const all = items.filter((monitor) => monitor.name === name);
    return all[0] ? { key: name, cells: cellsOf(all[0], all, chosen ? all.length : PLACES_SHOWN) } : [];
  });

  return {
    title: 'Guards',
    updateMs: UPDATE_MS,
    content: [
      rows.length > 0
        ? table(['Monitor', 'Where', 'Done, and its cost', 'Last action'], rows)
        : empty('No conversation has a guard. In your project, try:', 'wakeful monitors add danger-guard'),
      conversationsLeftOut > 0 && note(`${counted(conversationsLeftOut, 'older conversation')} left out`),
    ],
  };
};

/** `all` are the monitors of one name, one for each conversation. */
function cellsOf(first: Monitor, all: Monitor[], shown: number): Child[] {
  const armed = all.filter(({ state }) => state === 'running');
  const sums = { ...first.counters };
  for (const key of Object.keys(sums) as (keyof typeof sums)[])
    sums[key] = all.reduce((sum, { counters }) => sum + counters[key], 0);

  const places = all.toSorted((left, right) => Number(!faultOf(left)) - Number(!faultOf(right))).slice(0, shown);
  const [last] = all
    .filter(({ lastAction }) => lastAction)
    .sort((left, right) => Date.parse(right.lastAction?.at ?? '') - Date.parse(left.lastAction?.at ?? ''));

  return [
    nameAndKind(first),
    [
      note(`armed in ${armed.length} of ${counted(all.length, 'conversation')}`),
      places.map((one) =>
        h('div', {}, badge(one.state), ' ', placeOf(one), faultOf(one) && h('div.note.fault', {}, faultOf(one))),
      ),
      all.length > shown && link('/guards', { name: first.name }, 'All ', all.length),
    ],
    work(sums),
    last?.lastAction ? [action(last.lastAction), note('in ', placeOf(last))] : note('no action'),
  ];
}

function placeOf({ conversationId, conversationLabel }: Monitor): Element {
  return conversationLink(conversationId ?? '', conversationLabel);
}

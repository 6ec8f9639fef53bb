import type { Moment } from '../../../libs/shared/contract/console.ts';
import type { Conversation, Hold, TerminationResult } from '../../../libs/shared/contract/conversations.ts';
import type { Monitor } from '../../../libs/shared/contract/monitors.ts';
import type { Snapshot } from '../../../libs/shared/contract/tree.ts';
import type { Watch } from '../../../libs/shared/contract/watches.ts';
import { commandFor } from '../../../libs/shared/notifications/what-to-type.ts';
import { read, readPage } from '../api.ts';
import { h } from '../dom.ts';
import { badge, copyable, empty, link, note, section, table, when } from '../parts.ts';
import { agentTree } from './agent-tree.ts';
import { action, faultOf, nameAndKind, work } from './monitor-parts.ts';
import { timeline } from './timeline.ts';
import type { View } from './view.ts';
import { watchTable } from './watch-table.ts';

const WATCHES_SHOWN = 10;

export const conversationView: View = async ({ id: conversation = '' }) => {
  const [about, tree, monitors, watches, entries] = await Promise.all([
    read<Conversation>(`/v1/conversations/${encodeURIComponent(conversation)}`),
    read<Snapshot>('/v1/tree', { conversation }),
    readPage<Monitor>('/v1/monitors', { conversation, limit: 1_000 }),
    readPage<Watch>('/v1/watches', { conversation, limit: WATCHES_SHOWN }),
    readPage<Moment>('/v1/timeline', { conversation, limit: 100 }),
  ]);

  const { label, state, result, hold, away, channel, machine, openedAt, endReason } = about;
  const facts = [
    label && `${conversation} · `,
    channel,
    machine && ` on ${machine}`,
    ' · opened ',
    when(openedAt),
    endReason && ` · ${endReason.replaceAll('_', ' ')}`,
  ];
  return {
    title: label ?? conversation,
    content: [
      h('p.facts', {}, badge(hold ? 'held' : state), away && badge('away'), h('span.note', {}, facts)),
      result && termination(result),
      hold && held(conversation, hold),
      agentTree(tree, state !== 'open'),
      section(
        'Watches',
        watches.nextCursor !== null && link('/watches', { text: conversation }, 'All'),
        watches.items.length > 0
          ? watchTable(watches.items, { withConversation: false })
          : empty('It has started none.'),
      ),
      section(
        'Tree monitors',
        null,
        monitors.items.length > 0
          ? monitorTable(monitors.items)
          : empty('None guards it. In its workspace, try:', 'wakeful monitors add loop-guard'),
      ),
      timeline(entries.items),
    ],
  };
};

function termination({ monitor, name, message, exception }: TerminationResult): Element {
  return h(
    'section.termination',
    { 'data-key': 'termination', 'aria-label': 'Termination' },
    h('h2', {}, `${monitor} terminated it with ${name}`),
    h('p.message', {}, message),
    h('pre', {}, JSON.stringify(exception, null, 2)),
  );
}

function held(id: string, { monitor, message }: Hold): Element {
  return h(
    'section.termination',
    { 'data-key': 'hold', 'aria-label': 'Hold' },
    h('h2', {}, `${monitor} has put it on hold`),
    h('p.message', {}, message),
    copyable(commandFor('release', id)),
  );
}

function monitorTable(monitors: Monitor[]): Element {
  const rows = monitors.map((monitor) => {
    const { name, state, counters, recentActions } = monitor;
    const fault = faultOf(monitor);
    return {
      key: name,
      cells: [
        [nameAndKind(monitor), fault && h('div.note.fault', {}, fault)],
        badge(state),
        work(counters),
        recentActions.length > 0 ? recentActions.toReversed().map(action) : note('no action'),
      ],
    };
  });
  return table(['Monitor', 'State', 'Done, and its cost', 'Last actions'], rows);
}

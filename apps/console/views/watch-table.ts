import type { Watch } from '../../../libs/shared/contract/watches.ts';
import { duration } from '../../../libs/shared/platform/time/duration.ts';
import { now } from '../api.ts';
import { type Child, h } from '../dom.ts';
import { badge, conversationLink, copyable, counted, note, table, when } from '../parts.ts';

export const TRY_A_WATCH = "wakeful watch 'while sleep 2; do date; done'";

const PLOT_HEIGHT = 24;

export function watchTable(watches: Watch[], { withConversation = true } = {}): Element {
  const rows = watches.map((watch) => ({
    key: watch.monitorId,
    cells: [
      [
        h('strong', {}, watch.description),
        watch.endedAt
          ? note(watch.error?.message)
          : h('div.wide', {}, copyable(`wakeful monitors cancel ${watch.monitorId}`)),
      ],
      [
        badge(watch.state, watch.state === 'exited' && watch.error ? 'bad' : undefined),
        watch.durable && badge('durable'),
      ],
      timeOf(watch),
      linesOf(watch),
      plotOf(watch),
      [
        withConversation ? conversationLink(watch.conversationId, watch.conversationLabel) : watch.agentId,
        h('div.note.wide', {}, `on ${watch.machine}`, queueOf(watch)),
      ],
    ],
  }));
  return table(['Watch', 'State', 'Time', 'Lines', 'Activity', withConversation ? 'Conversation' : 'Agent'], rows);
}

/** A queue goes once its watch's last wake has settled. */
function queueOf({ monitorId, terminalOutcome }: Watch): Child {
  return (
    terminalOutcome === null && [
      ' · ',
      h('a.unbroken', { href: `/admin/queues/queue/${monitorId}?status=latest` }, 'its queue'),
    ]
  );
}

function timeOf({ startedAt, endedAt, expiresAt }: Watch): Child {
  const [first, second] = endedAt
    ? [['ended ', when(endedAt)], `ran ${duration(Date.parse(endedAt) - Date.parse(startedAt))}`]
    : [`${duration(Date.parse(expiresAt) - now())} left`, ['began ', when(startedAt)]];
  return h('div.unbroken', {}, first, h('div.note.wide', {}, second));
}

function linesOf({ counters, countsIncomplete, wakeOn }: Watch): Child {
  // In exit-only mode, only the last lines were asked for.
  const isAsked = wakeOn === 'exit' && counters.unknownDispositionWakes === 0 && !countsIncomplete;
  const lineCounts = Object.entries({
    delivered: counters.linesDelivered,
    pending: counters.pendingLines,
    filtered: counters.linesFiltered,
    suppressed: counters.linesSuppressed,
    [isAsked ? 'omitted' : 'dropped']: counters.droppedLines,
  }).filter(([, count]) => count > 0);

  const total = `${counted(counters.linesObserved, 'line')}${countsIncomplete ? ' or more' : ''}`;
  return [
    h('div.unbroken', {}, `${total}, ${counted(counters.batchesDelivered, 'wake')}`),
    h(
      'div.note.line-counts',
      {},
      lineCounts.map(([kind, count]) => h(`span.line-count.${kind}`, {}, count, ` ${kind}`)),
    ),
  ];
}

function plotOf({ activity }: Watch): Element {
  const most = Math.max(1, ...activity);
  const bars = activity.map((lines, index) => {
    const height = lines > 0 ? Math.max(3, Math.round((PLOT_HEIGHT * lines) / most)) : 1;
    return h(lines > 0 ? 'rect.busy' : 'rect', { x: 4 * index, y: PLOT_HEIGHT - height, width: 3, height });
  });

  const label = `${counted(
    activity.reduce((sum, lines) => sum + lines, 0),
    'line',
  )} in its last five minutes`;
  const plot = h(
    'svg.plot',
    { width: 4 * activity.length, height: PLOT_HEIGHT, role: 'img', 'aria-label': label },
    bars,
  );
  return h('div', { title: label }, plot);
}

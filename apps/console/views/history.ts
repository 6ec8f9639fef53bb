import {
  byProject,
  costOf,
  describeActions,
  describeState,
  describeWatch,
  isEmpty,
} from '../../../libs/shared/contract/describe-summary.ts';
import type { Summary } from '../../../libs/shared/contract/history.ts';
import { dollars } from '../../../libs/shared/platform/text/dollars.ts';
import { parseAge } from '../../../libs/shared/platform/time/duration.ts';
import { now, read } from '../api.ts';
import { type Child, h } from '../dom.ts';
import { choice, filters, offsetOf, PAGE_SIZE, pager, search } from '../filters.ts';
import { badge, conversationLink, counted, empty, note, section, table, when } from '../parts.ts';
import { usage } from './agent-tree.ts';
import { type Item, itemList } from './attention.ts';
import { costChart } from './cost-chart.ts';
import type { View } from './view.ts';

const UPDATE_MS = 5_000;
const HOUR_MS = 3_600_000;

export const historyView: View = async ({ since = '7d', text = '', offset }) => {
  const { items } = await read<{ items: Summary[] }>('/v1/history', { since });
  const wanted = text.trim().toLowerCase();
  const fitting = items.filter((summary) => !isEmpty(summary) && wordsOf(summary).includes(wanted));

  const projects = byProject(fitting);
  const from = offsetOf({ offset });
  const page = new Set(projects.flatMap(({ summaries }) => summaries).slice(from, from + PAGE_SIZE));
  const needs = fitting.flatMap(needsOf);

  return {
    title: 'History',
    updateMs: UPDATE_MS,
    content: [
      filters(
        search('project, label, watch or monitor', text),
        choice('Since', 'since', ['12h', '24h', '7d', '30d'], since),
      ),
      pager('/history', { since, text, offset }, fitting.length),
      needs.length > 0 && section('Needs you', null, itemList(needs)),
      costChart(projects, now() - (parseAge(since) ?? now()) - HOUR_MS),
      projects.map(({ name, costUsd, summaries }) => {
        const rows = summaries.filter((summary) => page.has(summary)).map(rowOf);
        const facts = note(counted(summaries.length, 'conversation'), ', ', dollars(costUsd));
        return (
          rows.length > 0 && section(name, facts, table(['Conversation', 'Ending', 'Cost', 'What happened'], rows))
        );
      }),
      fitting.length === 0 && empty(wanted ? 'Nothing fits that search.' : 'Nothing happened in this period.'),
    ],
  };
};

function wordsOf({ id, label, workspace, watches, actions }: Summary): string {
  const names = [...watches.map(({ description }) => description), ...actions.map(({ monitor }) => monitor)];
  return [id, label, workspace, ...names].join('\n').toLowerCase();
}

/** The records of one that has ended may be gone, so it gets no link. */
function titleOf({ id, label, state }: Summary): Child {
  return state === 'ended' ? (label ?? id) : conversationLink(id, label);
}

function needsOf(summary: Summary): Item[] {
  const { id, state, needs } = summary;
  return needs.map(({ text, command }, index) => ({
    key: `${id} ${index}`,
    label: state,
    tone: 'bad',
    subject: titleOf(summary),
    detail: text,
    command,
  }));
}

function rowOf(summary: Summary): { key: string; cells: Child[] } {
  const { id, openedAt, endedAt, watches, actions } = summary;
  const leftOut = summary.watchesLeftOut + summary.actionsLeftOut;
  const events = [
    ...watches.map((watch) => ({
      at: watch.endedAt ?? watch.startedAt,
      kind: watch.durable ? 'durable watch' : 'watch',
      text: `“${watch.description}”: ${describeWatch(watch)}`,
    })),
    ...describeActions(actions),
  ].sort((left, right) => Date.parse(left.at) - Date.parse(right.at));

  return {
    key: `${id} ${openedAt}`,
    cells: [
      [h('strong', {}, titleOf(summary)), note('began ', when(openedAt), endedAt && [', ended ', when(endedAt)])],
      describeState(summary),
      note(usage({ ...summary, costUsd: costOf(summary) })),
      [
        leftOut > 0 && note(`${leftOut} earlier watches and actions were not kept`),
        events.map(({ at, kind, text }) =>
          h('div.action', {}, badge(kind), ` ${text} `, h('span.note.unbroken', {}, when(at))),
        ),
      ],
    ],
  };
}

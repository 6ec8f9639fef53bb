import type { Summary } from '../../../libs/client/index.ts';
import {
  byProject,
  costOf,
  describeActions,
  describeState,
  describeWatch,
  isEmpty,
  type Project,
} from '../../../libs/shared/contract/describe-summary.ts';
import { dollars } from '../../../libs/shared/platform/text/dollars.ts';
import { duration } from '../../../libs/shared/platform/time/duration.ts';
import { counted, spent, tokenCount } from './amounts.ts';

const SHOWN_ID_CHARS = 24;

/** `ageMs` is the period that was asked for, if one was. */
export function describeHistory(summaries: Summary[], ageMs: number | undefined): string {
  const period = ageMs === undefined ? '' : ` in the last ${duration(ageMs)}`;
  if (summaries.length === 0) return `Nothing happened${period}. To look further back: wakeful history --since 30d`;

  const needs = summaries.flatMap((summary) =>
    summary.needs.flatMap(({ text, command }) => [`  ${titleOf(summary)}: ${text}`, `    ${command}`]),
  );
  const projects = byProject(summaries);
  const total = `${counted(summaries.length, 'conversation')}${period} cost ${spentBy(summaries)}.`;

  const paragraphs = [
    needs.length > 0 ? ['Needs you', ...needs] : ['Nothing needs you.'],
    ...projects.map(aboutProject),
    [total],
  ];
  // A label or a description must not pass for a line of ours.
  return paragraphs.map((lines) => lines.map((line) => line.replace(/[^\S ]/g, ' ')).join('\n')).join('\n\n');
}

function aboutProject({ name, summaries }: Project): string[] {
  const empty = summaries.filter(isEmpty).length;
  return [
    `${name}: ${counted(summaries.length, 'conversation')}, ${spentBy(summaries)}`,
    ...summaries.filter((summary) => !isEmpty(summary)).flatMap(aboutConversation),
    ...(empty > 0 ? [`  ${empty} in which nothing happened`] : []),
  ];
}

function aboutConversation(summary: Summary): string[] {
  const { id, label, openedAt, endedAt, inputTokens, outputTokens, watches, actions } = summary;
  const tokens = inputTokens + outputTokens;
  const facts = [
    describeState(summary),
    `${localTime(openedAt)}${endedAt ? ` for ${duration(Date.parse(endedAt) - Date.parse(openedAt))}` : ''}`,
    tokens > 0 && tokenCount(tokens),
    costOf(summary) > 0 && dollars(costOf(summary)),
    label && id.slice(0, SHOWN_ID_CHARS),
  ];

  const events = [
    ...watches.map((watch) => ({
      at: watch.endedAt ?? watch.startedAt,
      text: `${watch.durable ? 'Durable watch' : 'Watch'} "${watch.description}": ${describeWatch(watch)}`,
    })),
    ...describeActions(actions),
  ].sort((left, right) => Date.parse(left.at) - Date.parse(right.at));
  const leftOut = summary.watchesLeftOut + summary.actionsLeftOut;

  return [
    `  ${titleOf(summary)} (${facts.filter(Boolean).join(', ')})`,
    ...(leftOut > 0 ? [`    ${leftOut} earlier watches and actions were not kept`] : []),
    ...events.map(({ at, text }) => `    ${localTime(at)}  ${text}`),
  ];
}

function titleOf({ id, label }: Summary): string {
  return label ?? id;
}

function spentBy(summaries: Summary[]): string {
  const sum = (of: (summary: Summary) => number): number => summaries.reduce((total, one) => total + of(one), 0);
  return spent({ costUsd: sum(costOf), unpricedTokens: sum(({ unpricedTokens }) => unpricedTokens) });
}

/** Such as `01-07 02:13`. */
function localTime(time: string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(5, 16).replace('T', ' ');
}

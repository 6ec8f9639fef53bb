import type { Monitor, MonitorAction, Watch } from '../../../libs/client/index.ts';
import { describeFileError } from '../../../libs/shared/contract/describe-file-error.ts';
import { dollars } from '../../../libs/shared/platform/text/dollars.ts';
import { ago, duration } from '../../../libs/shared/platform/time/duration.ts';
import { type Cell, table } from './print.ts';

const FAILED_STATES = ['timed_out', 'rate_limited', 'spawn_failed', 'interrupted', 'backoff', 'invalid', 'blind'];

function headings(...names: string[]): Cell[] {
  return names.map((text) => ({ text, style: 'bold' }));
}

function stateCell(state: string, hasFailed = FAILED_STATES.includes(state)): Cell {
  const usualStyle = state === 'running' ? 'green' : 'dim';
  return { text: state, style: hasFailed ? 'red' : usualStyle };
}

/** `away` has the ids of the conversations whose host has left. */
export function watchTable(watches: Watch[], away: string[]): string {
  const now = Date.now();
  return table([
    headings('ID', 'STATE', 'STARTED', 'LEFT', 'LINES', 'DROPPED', 'CONVERSATION', 'DESCRIPTION'),
    ...watches.map(({ counters, ...watch }): Cell[] => [
      watch.monitorId,
      stateCell(watch.state, watch.state === 'exited' ? watch.error !== null : undefined),
      ago(watch.startedAt, now),
      watch.endedAt ? '-' : duration(Date.parse(watch.expiresAt) - now),
      counters.linesObserved,
      { text: counters.droppedLines, style: counters.droppedLines > 0 ? 'yellow' : undefined },
      `${watch.conversationLabel ?? watch.conversationId}${away.includes(watch.conversationId) ? ' (away)' : ''}`,
      watch.durable ? `(durable) ${watch.description}` : watch.description,
    ]),
  ]);
}

export function treeMonitorTable(monitors: Monitor[]): string {
  return table([
    headings('NAME', 'STATE', 'SOURCE', 'LOOKS', 'MODEL CALLS', 'COST', 'LAST ACTION', 'CONVERSATION', 'NOTE'),
    ...monitors.map((monitor) => {
      const { name, state, source, counters, lastAction, conversationId } = monitor;
      const acted = lastAction ? describeAction(lastAction) : '-';
      return [
        name,
        stateCell(state),
        source,
        counters.looks,
        counters.modelCalls,
        costOf(counters),
        acted,
        monitor.conversationLabel ?? conversationId ?? '(all)',
        noteOn(monitor),
      ];
    }),
  ]);
}

function describeAction({ kind, at, outcome = 'delivered' }: MonitorAction): string {
  return `${kind} ${ago(at, Date.now())}${outcome === 'delivered' ? '' : ` (${outcome})`}`;
}

/** Of its own model. */
function costOf({ costUsd, unpricedTokens }: Monitor['counters']): string {
  const parts = [costUsd > 0 && dollars(costUsd), unpricedTokens > 0 && `${unpricedTokens} unpriced tokens`];
  return parts.filter(Boolean).join(' + ') || '-';
}

/** Every field on a line of its own. */
export function detailsOf({ counters, ...fields }: Watch | Monitor): string {
  const shown = (value: unknown): string =>
    value && typeof value === 'object' ? JSON.stringify(value) : String(value ?? '-');
  return table(Object.entries({ ...fields, ...counters }).map(([name, value]) => [name, shown(value)]));
}

/** What is wrong with it, or else what it is for. */
function noteOn({ state, fileError, lastError, description, shadow }: Monitor): string {
  if (fileError && state !== 'blind') return describeFileError(fileError);
  if (lastError && FAILED_STATES.includes(state)) return lastError.message;
  return shadow ? `Shadow: it only records. ${description}` : description;
}

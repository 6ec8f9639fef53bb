import type { Monitor, Watch } from '../../../libs/client/index.ts';
import { describeFileError } from './file-error.ts';
import { table } from './print.ts';

export function watchTable(watches: Watch[]): string {
  return table([
    ['ID', 'STATE', 'STARTED', 'LINES', 'DROPPED', 'CONVERSATION', 'DESCRIPTION'],
    ...watches.map(({ monitorId, state, startedAt, counters, conversationId, description }) => [
      monitorId,
      state,
      startedAt.replace(/\.\d+/, ''),
      counters.linesObserved,
      counters.droppedLines,
      conversationId,
      description,
    ]),
  ]);
}

export function treeMonitorTable(monitors: Monitor[]): string {
  return table([
    ['NAME', 'STATE', 'SOURCE', 'LOOKS', 'MODEL CALLS', 'CONVERSATION', 'NOTE'],
    ...monitors.map((monitor) => {
      const { name, state, source, counters, conversationId } = monitor;
      return [name, state, source, counters.looks, counters.modelCalls, conversationId ?? '(all)', noteOn(monitor)];
    }),
  ]);
}

/** Every field on a line of its own. */
export function detailsOf({ counters, ...fields }: Watch | Monitor): string {
  const shown = (value: unknown): string =>
    value && typeof value === 'object' ? JSON.stringify(value) : String(value ?? '-');
  return table(Object.entries({ ...fields, ...counters }).map(([name, value]) => [name, shown(value)]));
}

/** What is wrong with it, or else what it is for. */
function noteOn({ state, fileError, lastError, description }: Monitor): string {
  if (fileError) return describeFileError(fileError);
  return lastError && (state === 'backoff' || state === 'invalid') ? lastError.message : description;
}

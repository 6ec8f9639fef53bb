import type { Need, Summary } from '../../../libs/shared/contract/history.ts';
import { commandFor, resumeCommand } from '../../../libs/shared/notifications/what-to-type.ts';
import type { SummaryRecord } from '../../../libs/shared/operations/history/summary-record.ts';
import { isoTime } from '../../../libs/shared/platform/time/iso-time.ts';
import { NANO } from '../../../libs/shared/tree/usage.ts';

const timeIfAny = (wallMs: number | undefined): string | undefined =>
  wallMs === undefined ? undefined : isoTime(wallMs);

export function showSummary(record: SummaryRecord): Summary {
  const { about, spent } = record;

  return {
    id: about.id,
    label: about.label,
    workspace: about.workspace,
    channel: about.channel,
    state: (about.isHeld && 'held') || (about.isAway && 'away') || about.state,
    endReason: about.endReason,
    openedAt: isoTime(about.openedAt),
    updatedAt: isoTime(record.updatedAt),
    endedAt: timeIfAny(about.endedAt),
    inputTokens: spent.inputTokens,
    outputTokens: spent.outputTokens,
    unpricedTokens: spent.unpricedTokens,
    costUsd: spent.costNanoUsd / NANO,
    monitorCostUsd: spent.monitorCostNanoUsd / NANO,
    costByHour: record.hours.map(([at, cost]) => ({ at: isoTime(at), costUsd: cost / NANO })),
    watches: record.watches.map((watch) => ({
      ...watch,
      startedAt: isoTime(watch.startedAt),
      endedAt: timeIfAny(watch.endedAt),
      personTold: watch.personTold ?? false,
    })),
    watchesLeftOut: record.watchesLeftOut,
    actions: record.actions.map(({ directiveId: _, ...action }) => ({
      ...action,
      at: isoTime(action.at),
      personTold: action.personTold ?? false,
    })),
    actionsLeftOut: record.actionsLeftOut,
    needs: needsOf(record),
  };
}

function needsOf({ about, actions, watches }: SummaryRecord): Need[] {
  const by = (kind: string): string =>
    actions.findLast((action) => action.kind === kind && !action.shadow)?.monitor ?? 'a monitor';
  const needs: Need[] = [];

  if (about.isHeld)
    needs.push({ text: `Held by ${by('hold')}. To let it go on:`, command: commandFor('release', about.id) });
  if (about.state === 'terminated') {
    needs.push({ text: `Terminated by ${by('terminate')}. To see why:`, command: commandFor('outcome', about.id) });
  }

  const isUnheard = about.isHeld || about.isAway;
  for (const { monitorId, description, endedAt, terminalOutcome, durable } of isUnheard ? watches : []) {
    if (!durable || endedAt === undefined || terminalOutcome !== undefined) continue;

    const resume = about.isAway && resumeCommand(about);
    const ended = `${JSON.stringify(description)} has ended, and nobody has read its result.`;
    needs.push(
      resume
        ? { text: `${ended} To have the agent told:`, command: resume }
        : { text: `${ended} To read it:`, command: `wakeful monitors output ${monitorId}` },
    );
  }
  return needs;
}

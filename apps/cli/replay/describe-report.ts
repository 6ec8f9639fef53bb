import { dollars } from '../../../libs/shared/platform/text/dollars.ts';
import type { MonitorReport, ReplayedAction } from '../../tree-monitor-worker/replay/report.ts';
import { counted } from '../terminal/amounts.ts';

export function describeReport(name: string, report: MonitorReport): string {
  const { actions, skipped, events, agents, modelCalls, inputTokens, outputTokens } = report;
  const price = report.monitorCostUsd > 0 ? `, ${dollars(report.monitorCostUsd)}` : '';
  const cost = `${counted(modelCalls, 'model call')}, ${inputTokens} input and ${outputTokens} output tokens${price}`;
  if (skipped) return `${name} would not have run: its qualifier said no. Cost: ${cost}.`;

  const lines = actions.flatMap(describeAction);
  const seen = `${counted(events, 'event')} of ${counted(agents, 'agent')}`;
  return [...lines, `${name}: ${counted(actions.length, 'action')} over ${seen}. Cost: ${cost}.`].join('\n');
}

export function describeFailure({ events, failure }: MonitorReport): string {
  return `The replay stopped after ${counted(events, 'event')}. ${failure}`;
}

function describeAction(action: ReplayedAction): string[] {
  const { eventIndex, seconds, kind, agentId, message, exception, before, call } = action;
  const where = { tool: 'Before', finish: "At the turn's end, after", none: 'After' }[before ?? 'none'];
  const details = [call && `${call.tool}: ${call.input}`, message, exception && JSON.stringify(exception)];

  return [
    `${where} event ${eventIndex}, at ${seconds} s: ${kind} ${agentId}${noteOn(action)}`,
    ...details.flatMap((text) => (text ? [text.replace(/^/gm, '  ')] : [])),
  ];
}

function noteOn({ kind, shadow, lastLook }: ReplayedAction): string {
  if (lastLook) return ' (last look, so only recorded)';
  if (shadow) return ' (shadow, so only recorded)';
  return kind === 'hold' ? ' (taken as released at once)' : '';
}

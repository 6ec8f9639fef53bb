// A summary in words, for the command line and the console. The console loads this file, so it imports only types.

import type { ActionSummary, Summary, WatchSummary } from './history.ts';

const END_REASONS: Record<string, string> = {
  deleted: 'ended',
  lease_expired: 'ended: its host stopped answering',
  gone: 'ended: its host said that it was gone',
  hold_expired: 'ended: nobody released it',
  away_expired: 'ended: nobody resumed it',
};

const VERBS: Record<string, string> = {
  inject: 'sent a message',
  interrupt: 'warned the agent',
  deny: 'denied a step',
  ask: 'asked about a call',
  hold: 'held it',
  terminate: 'terminated it',
  notify: 'raised a notice',
  finding: 'made a finding',
  blind: 'went blind',
};

export const OUTCOME_WORDS: Record<string, string> = {
  recorded: 'only recorded',
  pending: 'not yet delivered',
  delivered: 'delivered',
  unknown: 'may have been lost',
  lost: 'lost',
};

const NEVER_FOR_THE_AGENT = ['notify', 'blind'];
const ALWAYS_FOR_A_PERSON = ['hold', 'terminate', ...NEVER_FOR_THE_AGENT];

export interface Project {
  /** Its folder. */
  name: string;
  costUsd: number;
  summaries: Summary[];
}

/** In the order of each one's first summary. Without a folder, the first part of a label stands for it. */
export function byProject(summaries: Summary[]): Project[] {
  const projects = new Map<string, Project>();
  for (const summary of summaries) {
    const name = summary.workspace ?? summary.label?.split(': ', 1)[0] ?? 'no project';
    const project = projects.get(name) ?? { name, costUsd: 0, summaries: [] };
    project.costUsd += costOf(summary);
    project.summaries.push(summary);
    projects.set(name, project);
  }
  return [...projects.values()];
}

export function costOf({ costUsd, monitorCostUsd }: Summary): number {
  return costUsd + monitorCostUsd;
}

/** It has ended, and nothing happened in it. */
export function isEmpty({ state, inputTokens, watches, actions }: Summary): boolean {
  return state === 'ended' && inputTokens + watches.length + actions.length === 0;
}

export function describeState({ state, endReason = '', actions }: Summary): string {
  const wasTerminated = actions.some(({ kind, outcome }) => kind === 'terminate' && outcome !== 'recorded');
  if (wasTerminated || state === 'terminated') return 'terminated';
  return state === 'ended' ? (END_REASONS[endReason] ?? 'ended') : state;
}

/** Such as `exited with code 2, 40 lines lost`. */
export function describeWatch(watch: WatchSummary): string {
  const { state, exitCode, signal, droppedLines, unknownWakes, terminalOutcome } = watch;
  const how = state === 'exited' && (signal ? `killed by ${signal}` : `exited with code ${exitCode}`);

  return [
    how || state.replaceAll('_', ' '),
    droppedLines > 0 && `${droppedLines} ${droppedLines === 1 ? 'line' : 'lines'} lost`,
    unknownWakes > 0 && `${unknownWakes} ${unknownWakes === 1 ? 'wake' : 'wakes'} may have been lost`,
    watch.countsIncomplete && 'its watcher was lost',
    (terminalOutcome === 'dropped' || terminalOutcome === 'gone') &&
      state !== 'cancelled' &&
      'its ending was not delivered',
    watch.personTold && 'you were told',
  ]
    .filter(Boolean)
    .join(', ');
}

/** One line for each action, and one for a run of those that read alike. */
export function describeActions(actions: ActionSummary[]): { at: string; kind: string; text: string }[] {
  const lines: { at: string; kind: string; text: string; times: number }[] = [];
  for (const action of actions) {
    const [text, last] = [describeAction(action), lines.at(-1)];
    if (last?.text === text) last.times++;
    else lines.push({ at: action.at, kind: action.shadow ? 'shadow' : action.kind, text, times: 1 });
  }
  return lines.map(({ times, text, ...line }) => ({ ...line, text: times > 1 ? `${text}, ${times} times` : text }));
}

function describeAction({ kind, monitor, shadow, exception, outcome, personTold }: ActionSummary): string {
  if (!monitor) return `Its host stopped answering in the middle of a turn (${toldOrNot(personTold)})`;

  const did = `${VERBS[kind] ?? kind}${exception ? ` with ${exception}` : ''}`;
  if (shadow) return `${monitor} would have ${did}`;

  const isForAgent = !NEVER_FOR_THE_AGENT.includes(kind);
  const isForPerson = ALWAYS_FOR_A_PERSON.includes(kind) && (outcome !== 'recorded' || !isForAgent);
  const notes = [
    isForAgent && outcome !== 'delivered' && (OUTCOME_WORDS[outcome] ?? outcome),
    (personTold || isForPerson) && toldOrNot(personTold),
  ].filter(Boolean);

  const sentence = kind === 'release' ? `A person released the hold of ${monitor}` : `${monitor} ${did}`;
  return notes.length > 0 ? `${sentence} (${notes.join('; ')})` : sentence;
}

function toldOrNot(personTold: boolean): string {
  return personTold ? 'you were told' : 'you were not told';
}

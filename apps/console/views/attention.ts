import type { Overview } from '../../../libs/shared/contract/console.ts';
import type { Conversation } from '../../../libs/shared/contract/conversations.ts';
import type { Machine } from '../../../libs/shared/contract/machines.ts';
import type { Monitor } from '../../../libs/shared/contract/monitors.ts';
import type { Watch } from '../../../libs/shared/contract/watches.ts';
import { commandFor } from '../../../libs/shared/notifications/what-to-type.ts';
import { typedWord } from '../../../libs/shared/platform/text/shell-word.ts';
import { type Child, h } from '../dom.ts';
import { badge, conversationLink, counted, note, remedy, section, type Tone, when } from '../parts.ts';
import { faultOf } from './monitor-parts.ts';

export interface Item {
  key: string;
  label: string;
  tone: Tone;
  subject: Child;
  /** The cause, and what to do about it. */
  detail: Child;
  command?: string;
}

/** The worst first: the service, its machines, agents that wait, monitors that guard nothing, and what was lost. */
export function attention({ status, machines, attention: { watches, monitors, held, leftOut } }: Overview): Element {
  const { config, ...roles } = status.parts;
  const items: Item[] = [
    ...Object.entries(roles).flatMap(([name, { ok, detail }]) => (ok ? [] : ofRole(name, detail))),
    ...(config ? [ofConfig(config)] : []),
    ...machines.filter(({ state }) => state !== 'live').map(ofMachine),
    ...held.map(ofHold),
    // One broken file is broken for every conversation of its workspace.
    ...new Map(monitors.map(ofMonitor).map((item) => [item.key, item])).values(),
    ...watches.map(ofWatch),
  ];
  if (items.length === 0) return h('p.all-well', { 'data-key': 'well' }, 'Nothing needs attention.');
  return section('Needs attention', leftOut > 0 && note(`and ${leftOut} older`), itemList(items));
}

export function itemList(items: Item[]): Element {
  const line = ({ key, label, tone, subject, detail, command }: Item): Element =>
    h(
      'li',
      { 'data-key': key, tabindex: -1 },
      h('div', {}, badge(label, tone)),
      h('div', {}, h('strong', {}, subject), remedy(detail, command)),
    );
  return h('ul.rows', {}, items.map(line));
}

function ofRole(name: string, detail: string): Item {
  return { key: name, label: 'down', tone: 'bad', subject: `The ${name} role`, detail, command: 'wakeful doctor' };
}

function ofConfig({ broken, detail }: { broken: boolean; detail: string }): Item {
  const item = { key: 'config', subject: 'The config', detail };
  return broken
    ? { ...item, label: 'broken file', tone: 'bad', command: 'wakeful doctor' }
    : { ...item, label: 'needs restart', tone: 'warn', command: 'wakeful restart' };
}

function ofMachine({ name, state, lastSeenAt }: Machine): Item {
  return {
    key: `machine ${name}`,
    label: state,
    tone: 'bad',
    subject: `Machine ${name}`,
    detail: ['Its watcher was last seen ', when(lastSeenAt), '. If it has stopped, start it there:'],
    command: `wakeful run watcher --machine ${typedWord(name)}`,
  };
}

function ofHold({ id, label, hold }: Conversation): Item {
  return {
    key: `hold ${id}`,
    label: 'held',
    tone: 'bad',
    subject: [`${hold?.monitor} holds `, conversationLink(id, label)],
    detail: `${hold?.message} To let it go on:`,
    command: commandFor('release', id),
  };
}

function ofMonitor(monitor: Monitor): Item {
  const { name, state, fileError, conversationId, conversationLabel } = monitor;
  const advice = fileError ? 'Mend that line, and check the file:' : 'To see what mends it, run this in its project:';
  return {
    key: fileError?.path ?? `${name} ${conversationId}`,
    label: fileError ? 'broken file' : state,
    tone: 'bad',
    subject: [`Monitor ${name} in `, conversationLink(conversationId ?? '', conversationLabel)],
    detail: [faultOf(monitor), ' ', advice],
    command: fileError ? `wakeful check ${typedWord(fileError.path)}` : 'wakeful doctor',
  };
}

function ofWatch(watch: Watch): Item {
  const { monitorId, description, conversationId, conversationLabel, state, error, countsIncomplete } = watch;
  const { droppedLines, unknownDispositionWakes: unknown } = watch.counters;
  const isFlood = state === 'rate_limited';
  const losses = [
    isFlood && ['rate limited', `It was ended. ${error?.message} `],
    countsIncomplete && [
      'watcher lost',
      'Its watcher was lost, and with it any lines not yet counted. A "durable" watch outlives that. ',
    ],
    unknown > 0 && [
      'unknown delivery',
      `${counted(unknown, 'wake')} may not have reached the agent, since its host sent no receipt. None is sent twice. `,
    ],
    droppedLines > 0 && ['dropped lines', `${counted(droppedLines, 'line')} dropped. `],
  ].filter((loss) => loss !== false);
  const isUnexplained = losses.length === 1 && droppedLines > 0;

  return {
    key: monitorId,
    label: losses[0]?.[0] ?? 'dropped',
    tone: isFlood ? 'bad' : 'warn',
    subject: [`“${description}” in `, conversationLink(conversationId, conversationLabel)],
    detail: [
      losses.map(([, words]) => words),
      isUnexplained && 'They came faster than the agent took them: narrow the watch with "match" or "ignore". ',
      'To read the output that was kept:',
    ],
    command: `wakeful monitors output ${monitorId}`,
  };
}

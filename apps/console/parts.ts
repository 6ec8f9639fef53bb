import { ago } from '../../libs/shared/platform/time/duration.ts';
import { now, type Query, withQuery } from './api.ts';
import { type Child, h } from './dom.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'neutral';

const TONES: Record<string, Tone> = {
  ...Object.fromEntries(['running', 'live', 'open'].map((state) => [state, 'good'])),
  ...Object.fromEntries(
    [
      'starting',
      'late',
      'paused',
      'away',
      'waiting',
      'timed_out',
      'interrupt',
      'deny',
      'ask',
      'unknown',
      'dropped',
    ].map((state) => [state, 'warn']),
  ),
  ...Object.fromEntries(
    [
      'down',
      'rate_limited',
      'spawn_failed',
      'interrupted',
      'backoff',
      'invalid',
      'blind',
      'held',
      'hold',
      'terminated',
      'terminate',
      'lost',
    ].map((state) => [state, 'bad']),
  ),
};

export function badge(state: string, tone: Tone = TONES[state] ?? 'neutral'): Element {
  return h(`span.badge.${tone}`, {}, state.replaceAll('_', ' '));
}

export function section(title: string, aside: Child, ...content: Child[]): Element {
  return h(
    'section',
    { 'data-key': title, 'aria-label': title },
    h('div.heading', {}, h('h2', {}, title), aside),
    content,
  );
}

/** On a narrow screen each row becomes a card: its first cell, and the others in a line below. */
export function table(headings: string[], rows: { key: string; cells: Child[] }[]): Element {
  const row = ({ key, cells }: (typeof rows)[number]): Element =>
    h(
      'tr',
      { 'data-key': key, tabindex: -1 },
      cells.map((cell) => h('td', {}, cell)),
    );

  const head = h(
    'tr',
    {},
    headings.map((heading) => h('th', { scope: 'col' }, heading)),
  );
  return h('table', {}, h('thead', {}, head), h('tbody', {}, rows.map(row)));
}

export function note(...content: Child[]): Element {
  return h('div.note', {}, content);
}

export function copyable(line: string): Element {
  return h(
    'div.command',
    {},
    h('code', {}, line),
    h('button', { type: 'button', 'data-copy': line, 'aria-label': `Copy ${line}` }, 'Copy'),
  );
}

export function empty(text: string, toTry?: string): Element {
  return h('div.empty', {}, h('p', {}, text), toTry && copyable(toTry));
}

export function when(time: string): Element {
  return h('time', { datetime: time, title: new Date(time).toLocaleString() }, ago(time, now()));
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function link(path: string, query: Query, ...content: Child[]): Element {
  return h('a', { href: `#${withQuery(path, query)}` }, content);
}

export function conversationLink(id: string, label?: string): Element {
  return link('/conversation', { id }, label ?? id);
}

/** What is wrong and, below it, the command that mends it. */
export function remedy(text: Child, command?: string): Child {
  return [note(text), command && copyable(command)];
}

// A list's filters and pages. Both live in the page's address.

import type { Query } from './api.ts';
import { type Child, h } from './dom.ts';
import { link } from './parts.ts';

export const PAGE_SIZE = 50;

export function filters(...fields: Child[]): Element {
  return h('form.filters', { 'data-key': 'filters', role: 'search' }, fields);
}

export function search(placeholder: string, value: string | undefined): Element {
  const input = h('input', { name: 'text', type: 'search', maxlength: 200, value, placeholder });
  return h('label.search', {}, h('span', {}, 'Search'), input);
}

/** The option `''` stands for any. */
export function choice(label: string, name: string, options: string[], chosen = ''): Element {
  const option = (value: string): Element =>
    h('option', { value, selected: value === chosen }, value.replaceAll('_', ' ') || 'any');
  const values = [...new Set([...options, chosen])];
  return h('label', {}, h('span', {}, label), h('select', { name, 'aria-label': label }, values.map(option)));
}

export function offsetOf({ offset }: Query): number {
  return Math.max(0, Math.trunc(Number(offset)) || 0);
}

/** It comes before its list, so that Tab reaches it first, and is shown at the foot of the screen. */
export function pager(path: string, query: Query, total: number): Child {
  const offset = offsetOf(query);
  const last = Math.max(0, Math.ceil(total / PAGE_SIZE) - 1) * PAGE_SIZE;
  const step = (text: string, to: number, rel?: string): Element => {
    const element = to === offset ? h('span.note', {}, text) : link(path, { ...query, offset: to }, text);
    if (rel) element.setAttribute('rel', rel);
    return element;
  };

  const range = offset < total ? [offset + 1, '–', Math.min(total, offset + PAGE_SIZE)] : 'none';
  return (
    total + offset > 0 &&
    h(
      'nav.pager',
      { 'data-key': 'pager', 'aria-label': 'Pages' },
      step('First', 0),
      step('Newer', Math.min(last, Math.max(0, offset - PAGE_SIZE)), 'prev'),
      h('span', { role: 'status' }, range, ' of ', total),
      step('Older', Math.min(last, offset + PAGE_SIZE), 'next'),
      step('Last', last),
    )
  );
}

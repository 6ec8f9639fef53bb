import type { ShownEntry, ShownWatch, WakeCounts } from '../src/view.ts';
import { call } from './api.ts';
import { action, h } from './dom.ts';
import { showMarkdown } from './markdown.ts';

// Any other type could hold a script, and is only offered to be saved.
const PICTURES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

const APPROVALS = {
  open: 'May the agent run this?',
  allowed: 'Allowed',
  refused: 'Refused',
  withdrawn: 'Not answered',
};

/** An Activity block is made anew at each wake, and must not close under its reader. */
const openFolds = new Set<number>();

export interface Item {
  entry: ShownEntry;
  watch?: ShownWatch;
  mayRetry?: boolean;
}

export function showEntry({ entry, watch, mayRetry }: Item): HTMLElement {
  const block = (label: string, ...children: (Node | string)[]): HTMLElement =>
    h('article', { className: entry.kind, ariaLabel: label }, ...children);
  const fold = (summary: string, text: string): HTMLElement => {
    const ontoggle = ({ newState }: ToggleEvent): unknown =>
      openFolds[newState === 'open' ? 'add' : 'delete'](entry.id);
    return h('details', { open: openFolds.has(entry.id), ontoggle }, h('summary', {}, summary), h('pre', {}, text));
  };
  const { description = 'a watch', state = 'unknown' } = watch ?? {};

  switch (entry.kind) {
    case 'user':
      return block('You', entry.text);
    case 'reply':
      return block('Agent', showMarkdown(entry.text));
    case 'reasoning':
      return block('Reasoning', fold('Reasoning', entry.text));
    case 'call':
      return block('Tool call', fold(`Called ${entry.tool}`, JSON.stringify(entry.input, null, 2)));
    case 'attachment':
      return block('Attachment', attachment(entry.id, entry.mediaType));
    case 'wake':
      return block(
        'Wake',
        [`Woken by “${description}”`, ...(entry.ending ? [entry.ending] : []), ...counts(entry)].join(' · '),
      );
    case 'activity':
      return block(
        'Activity',
        h('strong', {}, 'Activity'),
        ['', description, state, ...counts(entry)].join(' · '),
        entry.reasoning?.length ? fold('Reasoning', entry.reasoning.join('\n\n')) : '',
      );
    case 'notice':
      return block(
        'Notice',
        h('strong', {}, entry.title),
        h('p', {}, entry.text),
        mayRetry ? action('Retry', 'POST', '/retry') : '',
      );
    case 'approval': {
      const answer = (text: string, isAllowed: boolean): Node =>
        action(text, 'POST', `/approvals/${entry.approvalId}`, { isAllowed });
      const buttons = entry.state === 'open' ? [answer('Allow', true), answer('Refuse', false)] : [];
      return block(
        'Approval',
        h('strong', {}, APPROVALS[entry.state]),
        h('pre', {}, entry.command),
        h('p', {}, entry.reason),
        ...buttons,
      );
    }
    case 'termination':
      return block(
        'Termination',
        h('strong', {}, `Terminated by the monitor "${entry.monitor}"`),
        h('p', {}, entry.message),
        h('pre', {}, `${entry.name} ${JSON.stringify(entry.exception, null, 2)}`),
      );
  }
}

function counts({ lines, droppedLines }: WakeCounts): string[] {
  return [lines === 1 ? '1 line' : `${lines} lines`, ...(droppedLines > 0 ? [`${droppedLines} dropped`] : [])];
}

function attachment(id: number, mediaType: string): HTMLElement {
  const name = `attachment-${id}.${/\/(\w+)/.exec(mediaType)?.[1] ?? 'bin'}`;
  const link = h('a', { download: name }, `${name} (${mediaType})`);

  call('GET', `/attachments/${id}`)
    .then(async (response) => {
      link.href = URL.createObjectURL(await response.blob());
      if (PICTURES.includes(mediaType)) link.replaceChildren(h('img', { src: link.href, alt: name }));
    })
    .catch(() => link.append(' could not be loaded'));
  return link;
}

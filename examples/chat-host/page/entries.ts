import type { ShownEntry, ShownWatch, WakeCounts } from '../src/view.ts';
import { call } from './api.ts';
import { h } from './dom.ts';

// Any other type could hold a script, and is only offered to be saved.
const PICTURES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

export function showEntry({ entry, watch }: { entry: ShownEntry; watch?: ShownWatch }): HTMLElement {
  const block = (label: string, ...children: (Node | string)[]): HTMLElement =>
    h('article', { className: entry.kind, ariaLabel: label }, ...children);
  const fold = (summary: string, text: string): HTMLElement =>
    h('details', {}, h('summary', {}, summary), h('pre', {}, text));
  const { description = 'a watch', state = 'unknown' } = watch ?? {};

  switch (entry.kind) {
    case 'user':
      return block('You', entry.text);
    case 'reply':
      return block('Agent', entry.text);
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
      return block('Activity', h('strong', {}, 'Activity'), ['', description, state, ...counts(entry)].join(' · '));
    case 'notice':
      return block('Notice', h('strong', {}, entry.title), h('p', {}, entry.text));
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

import type { Moment } from '../../../libs/shared/contract/console.ts';
import { type Child, h } from '../dom.ts';
import { badge, counted, empty, note, section, when } from '../parts.ts';

const OUTCOMES: Record<string, string> = {
  follow_up: 'began a turn',
  steered: 'joined a running turn',
  unknown: 'may not have arrived',
  dropped: 'was not delivered',
  skipped: 'was spared by a quiet stop',
  gone: 'found the conversation gone',
};

export function timeline(moments: Moment[]): Element {
  const lines = moments.map((moment) => {
    const { at, kind, outcome, agentId } = moment;
    const fate = `${OUTCOMES[outcome] ?? outcome}${agentId === 'root' ? '' : `, for ${agentId}`}`;
    const tone = outcome === 'unknown' || outcome === 'dropped' ? 'warn' : undefined;
    return h('li', {}, note(when(at)), h('div', {}, badge(kind, tone)), h('div', {}, told(moment, fate)));
  });

  return section(
    'Timeline',
    null,
    lines.length > 0 ? h('ol.rows.timeline', {}, lines) : empty('No wake or directive has been delivered yet.'),
  );
}

function told(moment: Moment, fate: string): Child {
  if (moment.kind !== 'wake')
    return [h('strong', {}, moment.monitor), h('span.note', {}, ` · ${fate}`), h('p.message', {}, moment.message)];

  const { description, lines, ending, silent } = moment;
  const facts = [
    counted(lines, 'line'),
    ending && `ended: ${ending.replaceAll('_', ' ')}`,
    fate,
    silent && 'nothing to report',
  ];
  return [h('strong', {}, description), h('span.note', {}, ` · ${facts.filter(Boolean).join(' · ')}`)];
}

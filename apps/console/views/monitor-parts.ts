import { OUTCOME_WORDS } from '../../../libs/shared/contract/describe-summary.ts';
import type { Monitor, MonitorAction } from '../../../libs/shared/contract/monitors.ts';
import { type Child, h } from '../dom.ts';
import { badge, counted, note, when } from '../parts.ts';
import { usage } from './agent-tree.ts';

/** What is wrong with a monitor, if anything. */
export function faultOf({ fileError, lastError, state }: Monitor): string | undefined {
  if (fileError) return `${fileError.path}:${fileError.line}: ${fileError.message}`;
  return ['backoff', 'invalid', 'blind'].includes(state) ? lastError?.message : undefined;
}

export function nameAndKind({ name, description, before, shadow }: Monitor): Child {
  const gate = before && badge(before === 'tool' ? 'gate before calls' : 'gate before finishing');
  return [h('strong', {}, name), ' ', gate, shadow && badge('shadow'), note(description)];
}

export function work(counters: Monitor['counters']): Child {
  const { looks, denials, directives, shadowActions, modelCalls } = counters;
  const deeds = [
    counted(looks, 'look'),
    denials > 0 && counted(denials, 'denial'),
    directives > 0 && counted(directives, 'directive'),
    shadowActions > 0 && counted(shadowActions, 'shadow action'),
  ];
  const cost = modelCalls > 0 ? [counted(modelCalls, 'model call'), ', ', usage(counters)] : 'no model calls';
  return [h('div', {}, deeds.filter(Boolean).join(', ')), note(cost)];
}

export function action({ kind, at, message, shadow, lastLook, outcome = 'unknown' }: MonitorAction): Element {
  const why = (shadow && ', as a shadow') || (lastLook && ', since the conversation had ended');
  const fate = h(
    outcome === 'lost' || outcome === 'unknown' ? 'span.bad' : 'span',
    {},
    OUTCOME_WORDS[outcome] ?? outcome,
  );
  return h(
    'div.action',
    {},
    badge(kind),
    h('span.note', {}, ' ', when(at), ' · ', fate, why),
    h('p.message', {}, message),
  );
}

const ROWS = 'main [tabindex="-1"]';

const first = (selector: string, within: ParentNode = document): HTMLElement | null => within.querySelector(selector);

function moveBy(rows: number): void {
  const all = [...document.querySelectorAll<HTMLElement>(ROWS)];
  const here = all.findLastIndex((row) => row.contains(document.activeElement));
  all.at(here === -1 ? Math.min(rows, 0) : (here + rows) % all.length)?.focus();
}

const KEYS: Record<string, () => void> = {
  '/': () => first('form input, form select')?.focus(),
  j: () => moveBy(1),
  k: () => moveBy(-1),
  '[': () => first('a[rel=prev]')?.click(),
  ']': () => first('a[rel=next]')?.click(),
};

export function onKey(event: KeyboardEvent): void {
  const { key, ctrlKey, metaKey } = event;
  const target = event.target as HTMLElement;
  if (key === 'Escape') first('main')?.focus();
  // AltGr, with which many keyboards type brackets, counts as Control.
  if (metaKey || (ctrlKey && !event.getModifierState('AltGraph')) || target.matches('input')) return;

  const act = key === 'Enter' && target.matches(ROWS) ? () => first('a', target)?.click() : KEYS[key];
  if (act) event.preventDefault();
  act?.();
}

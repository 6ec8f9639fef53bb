/** Text is always a text node. Nothing in the console parses markup. */
export type Child = Node | string | number | false | null | undefined | Child[];

type Attributes = Record<string, string | number | boolean | undefined>;

const SVG_TAGS = ['svg', 'rect'];

/** Makes an element. `name` is a tag, then any classes, as in `p.quiet`. */
export function h(name: string, attributes: Attributes = {}, ...children: Child[]): Element {
  const [tag = 'div', ...classes] = name.split('.');
  const element = SVG_TAGS.includes(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag);

  if (classes.length > 0) element.setAttribute('class', classes.join(' '));
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(key, value === true ? '' : String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

function nodesOf(child: Child): (Node | string)[] {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child === false || child === null || child === undefined) return [];
  return [typeof child === 'number' ? child.toLocaleString('en') : child];
}

/**
 * Makes an element's content that of another by changing as little as it can, so that the focus, a selection and
 * half-typed text outlive an update. A child with a `data-key` is followed wherever it moves.
 */
export function patch(shown: Element, wanted: Element): void {
  const keyOf = (node: Node): string | null => (node instanceof Element ? node.getAttribute('data-key') : null);
  const wantedKeys = new Set([...wanted.childNodes].map(keyOf));
  for (const old of [...shown.childNodes]) if (keyOf(old) !== null && !wantedKeys.has(keyOf(old))) old.remove();

  const children = [...wanted.childNodes];
  for (const [index, child] of children.entries()) {
    const here = shown.childNodes[index] ?? null;
    const old = keyOf(child) === null ? here : [...shown.childNodes].find((node) => keyOf(node) === keyOf(child));

    if (!old || old.nodeName !== child.nodeName || keyOf(old) !== keyOf(child)) {
      shown.insertBefore(child, here);
      continue;
    }
    if (old !== here) shown.insertBefore(old, here);
    update(old, child);
  }
  while (shown.childNodes.length > children.length) shown.lastChild?.remove();
}

function update(old: Node, wanted: Node): void {
  if (!(old instanceof Element && wanted instanceof Element)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return;
  }

  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patch(old, wanted);
}

/** Makes an element. Text is always a text node. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** A button that `main.ts` turns into this request about the open thread. */
export function action(text: string, method: string, path: string, body?: object): HTMLButtonElement {
  const button = h('button', { type: 'button' }, text);
  button.dataset.request = JSON.stringify([method, path, body]);
  return button;
}

export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** Makes anew only the items that have changed, so that the focus, a selection and an open fold outlive an update. */
export function showList<Item>(list: HTMLElement, items: Item[], make: (item: Item) => HTMLElement): void {
  const shown = new Map([...list.children].map((child) => [keys.get(child), child]));
  const wanted = items.map((item) => {
    const key = JSON.stringify(item);
    const element = shown.get(key) ?? make(item);
    keys.set(element, key);
    shown.delete(key);
    return element;
  });

  for (const stale of shown.values()) stale.remove();
  let next = list.firstElementChild;
  for (const element of wanted) {
    if (element === next) next = next.nextElementSibling;
    else list.insertBefore(element, next);
  }
}

const keys = new WeakMap<Element, string>();

import type { Overview } from '../../libs/shared/contract/console.ts';
import { Refused, read, setClock, withQuery } from './api.ts';
import { type Child, h, patch } from './dom.ts';
import { onKey } from './keys.ts';
import { empty } from './parts.ts';
import { conversationView } from './views/conversation.ts';
import { conversationsView } from './views/conversations.ts';
import { guardsView } from './views/guards.ts';
import { historyView } from './views/history.ts';
import { overviewView } from './views/overview.ts';
import type { View } from './views/view.ts';
import { watchesView } from './views/watches.ts';

const UPDATE_MS = 1_000;
const TYPING_MS = 150;

const VIEWS: Record<string, View> = {
  '/history': historyView,
  '/watches': watchesView,
  '/guards': guardsView,
  '/conversations': conversationsView,
  '/conversation': conversationView,
};

const [main, banner, said] = ['main', '#banner', '#said'].map((name) => document.querySelector(name)) as [
  HTMLElement,
  HTMLElement,
  HTMLElement,
];

let latest = 0;
let timer = 0;
let lastHeardAt: Date | undefined;
/** A change of filter is an update. Any other move is a new page, whose fields must show its own address. */
let isNewPage = false;

function place(): { path: string; query: Record<string, string> } {
  const [path = '', search] = location.hash.slice(1).split(/\?(.*)/s);
  return { path: path || '/', query: Object.fromEntries(new URLSearchParams(search)) };
}

function show(title: string, content: Child): void {
  document.title = `${title} · Wakeful`;
  if (isNewPage) main.replaceChildren();
  patch(main, h('main', {}, h('h1', {}, title), content));

  if (isNewPage) {
    main.focus();
    scrollTo(0, 0);
  }
  isNewPage = false;
}

function warn(text: string | undefined): void {
  if (banner.textContent !== (text ?? '')) banner.textContent = text ?? '';
  banner.hidden = text === undefined;
  main.classList.toggle('stale', text !== undefined);
}

function explain(error: unknown, { link }: Record<string, string>): void {
  if (error instanceof Refused && error.status < 500) {
    warn(undefined);
    const why =
      link === 'spent' ? 'That link has been used, or is over a minute old.' : 'This browser is not signed in.';
    if (error.status === 401) show('Sign in', empty(`${why} For a new link, run:`, 'wakeful console'));
    else show('Not found', empty(error.message));
    return;
  }

  const cause = error instanceof Refused ? error.message : 'Check it with: wakeful status.';
  const since = lastHeardAt ? ` This is how things stood at ${lastHeardAt.toLocaleTimeString()}.` : '';
  warn(`Lost the service, and trying again.${since} ${cause}`);
}

async function update(): Promise<void> {
  const turn = ++latest;
  const { path, query } = place();
  clearTimeout(timer);
  for (const tab of document.querySelectorAll('header nav a')) {
    tab.ariaCurrent = tab.getAttribute('href') === `#${path.replace(/n$/, 'ns')}` ? 'page' : null;
  }

  let pauseMs = UPDATE_MS;
  try {
    const overview = await read<Overview>('/v1/overview');
    setClock(overview.now);
    const { title, content, updateMs = UPDATE_MS } = await (VIEWS[path] ?? overviewView)(query, overview);
    if (turn !== latest) return;

    [lastHeardAt, pauseMs] = [new Date(), updateMs];
    warn(undefined);
    show(title, content);
  } catch (error) {
    if (turn !== latest) return;
    explain(error, query);
  }
  if (!document.hidden) timer = window.setTimeout(update, pauseMs);
}

function filter(event: Event): void {
  event.preventDefault();
  const form = (event.target as Element).closest('form');
  const query = Object.fromEntries(new FormData(form ?? undefined)) as Record<string, string>;
  history.replaceState(null, '', `#${withQuery(place().path, query)}`);

  // A search reads every record, so it waits for a pause in the typing.
  latest++;
  clearTimeout(timer);
  timer = window.setTimeout(update, TYPING_MS);
}

async function copy({ target }: Event): Promise<void> {
  const line = target instanceof HTMLElement && target.dataset.copy;
  if (!line) return;

  // The clipboard is closed to a page on plain HTTP from another computer. Selected, the line is one key away.
  getSelection()?.selectAllChildren(target.previousElementSibling ?? target);
  await navigator.clipboard?.writeText(line);
  said.textContent = `Copied ${line}`;
}

main.addEventListener('input', filter);
main.addEventListener('submit', filter);
main.addEventListener('click', copy);
document.addEventListener('keydown', onKey);
document.addEventListener('visibilitychange', update);
window.addEventListener('hashchange', () => {
  isNewPage = true;
  void update();
});
void update();

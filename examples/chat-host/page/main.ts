import type { View } from '../src/view.ts';
import { call, SignedOut, signInFromLink, signOut } from './api.ts';
import { byId } from './dom.ts';
import { draftOf, saveDraft } from './drafts.ts';
import { canNotify, resubscribe, subscribe, unsubscribe } from './notifications.ts';
import { liveWatches, renderList, renderThread, showAges } from './render.ts';

const PAGE_SIZE = 200;
const RETRY_MS = 1_000;
const HIDDEN_EVERY_MS = 5_000;
const AGES_EVERY_MS = 10_000;

const text = byId<HTMLTextAreaElement>('text');
let following = new AbortController();
let view: View | undefined;
let count = PAGE_SIZE;
let isSubscribed = false;
/** The entry at which the news began when the user came to this thread, or back to this tab. */
let newFrom: number | null = null;

/** Empty for a new thread. */
function threadId(): string {
  return /^#([\da-f-]{36})$/.exec(location.hash)?.[1] ?? '';
}

function currentThread(): View['threads'][number] | undefined {
  return view?.threads.find(({ id }) => id === threadId());
}

function showSignedIn(isSignedIn: boolean): void {
  byId('signed-in').hidden = !isSignedIn;
  byId('signed-out').hidden = isSignedIn;
}

function showSubscribed(isOn: boolean): void {
  isSubscribed = isOn;
  byId('notifications').hidden = false;
  byId('notifications').textContent = isOn ? 'Turn notifications off' : 'Turn notifications on';
}

/** Shows the thread in the address, and each change to it. A hidden tab holds no connection, since a browser has few. */
async function follow(): Promise<void> {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  const [thread, isHidden] = [threadId(), document.hidden];

  for (let after = '', isArrival = true; !signal.aborted; ) {
    try {
      const query = new URLSearchParams({ thread: isHidden ? '' : thread, count: String(count), after });
      const isFirst = view === undefined;
      view = (await (await call('GET', `/view?${query}`, undefined, signal)).json()) as View;

      showSignedIn(true);
      renderList(view, thread, isHidden ? undefined : thread);
      if (isFirst && canNotify) void attempt(async () => showSubscribed(await resubscribe(view?.pushKey ?? '')));
      if (isHidden) await pause(HIDDEN_EVERY_MS);
      else {
        await showThread(view, isArrival);
        [after, isArrival] = [view.revision, false];
      }
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof SignedOut) return showSignedIn(false);

      byId('status').textContent = (error as Error).message;
      after = '';
      await pause(RETRY_MS);
    }
  }
}

async function showThread(shown: View, isArrival: boolean): Promise<void> {
  const thread = currentThread();
  if (isArrival) newFrom = thread?.firstUnread ?? newFrom;
  renderThread(shown, thread, newFrom);
  if (thread && thread.firstUnread !== null) await callThread('POST', '/read', { last: shown.entries.at(-1)?.id ?? 0 });
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

function callThread(method: string, path = '', body?: object): Promise<Response> {
  return call(method, `/threads/${threadId()}${path}`, body);
}

async function attempt(action: () => Promise<unknown>): Promise<void> {
  byId('problem').textContent = '';
  try {
    await action();
  } catch (error) {
    if (error instanceof SignedOut) showSignedIn(false);
    else byId('problem').textContent = (error as Error).message;
  }
}

function onClick(id: string, action: () => Promise<unknown>): void {
  byId(id).addEventListener('click', () => attempt(action));
}

/** What was typed stays until the host has it. The user may have opened another thread by then. */
async function send(): Promise<void> {
  const from = threadId();
  const isKnown = from !== '' && (view === undefined || currentThread() !== undefined);
  text.readOnly = true;
  try {
    const response = await call('POST', isKnown ? `/threads/${from}/messages` : '/threads', { text: text.value });
    const { id } = await response.json();
    saveDraft(from, '');
    if (threadId() !== from) return;

    [text.value, newFrom, location.hash] = ['', null, id];
  } finally {
    text.readOnly = false;
  }
}

/** Undefined if the thread has no live watch. */
function watchesToEnd(): string | undefined {
  const names = view ? liveWatches(view).map(({ description }) => `\n• ${description}`) : [];
  return names.length > 0 ? ` That ends its watches:${names.join('')}` : undefined;
}

byId('composer').addEventListener('submit', (event) => {
  event.preventDefault();
  if (!text.readOnly) void attempt(send);
});
text.addEventListener('keydown', (event) => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;

  event.preventDefault();
  text.form?.requestSubmit();
});

text.addEventListener('input', () => saveDraft(threadId(), text.value));

document.addEventListener('click', ({ target }) => {
  const request = target instanceof HTMLElement && target.dataset.request;
  if (!request) return;

  // The button is about to go, and would take the focus with it.
  text.focus();
  void attempt(() => callThread(...(JSON.parse(request) as Parameters<typeof callThread>)));
});
onClick('release', () => callThread('POST', '/release'));
onClick('stop', () => callThread('POST', '/stop'));
onClick('archive', async () => {
  const [isArchived, warning] = [!currentThread()?.isArchived, watchesToEnd()];
  if (!warning || confirm(`Archive this thread?${warning}`)) await callThread('PATCH', '', { isArchived });
});
onClick('delete', async () => {
  if (!confirm(`Delete this thread?${watchesToEnd() ?? ''}`)) return;

  await callThread('DELETE');
  saveDraft(threadId(), '');
  location.hash = 'new';
});
onClick('earlier', async () => {
  count += PAGE_SIZE;
  void follow();
});
onClick('notifications', async () => {
  await (isSubscribed ? unsubscribe() : subscribe(view?.pushKey ?? ''));
  showSubscribed(!isSubscribed);
});
onClick('sign-out', async () => {
  await Promise.allSettled([isSubscribed && unsubscribe()]);
  signOut();
  location.replace('/');
});

function open(): void {
  signInFromLink();
  [count, newFrom, text.value] = [PAGE_SIZE, null, draftOf(threadId())];
  // Until the thread has come, no button of the last one may act on it.
  for (const id of ['archive', 'delete', 'release', 'stop']) byId(id).hidden = true;
  for (const id of ['entries', 'watches']) byId(id).replaceChildren();
  void follow();
}

addEventListener('hashchange', open);
document.addEventListener('visibilitychange', follow);
setInterval(showAges, AGES_EVERY_MS);
open();

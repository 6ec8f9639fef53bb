import type { ShownThread, ShownWatch, View } from '../src/view.ts';
import { action, byId, h, showList } from './dom.ts';
import { type Item, showEntry } from './entries.ts';

const NEAR_END_PX = 40;
const DOLLARS = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });

export function liveWatches({ watches }: View): ShownWatch[] {
  return watches.filter(({ state }) => state === 'starting' || state === 'running');
}

/** The list of threads, and the tab's title. `reading` is the thread that the user has in sight. */
export function renderList({ threads }: View, current: string, reading: string | undefined): void {
  const links = threads.map((thread) => ({
    id: thread.id,
    title: thread.isArchived ? `Archived: ${thread.title}` : thread.title,
    states: statesOf(thread),
    isUnread: thread.firstUnread !== null && thread.id !== reading,
    isCurrent: thread.id === current,
  }));

  const focused = document.activeElement?.closest<HTMLAnchorElement>('#threads a')?.hash;
  showList(byId('threads'), links, ({ id, title, states, isUnread, isCurrent }) => {
    const marks = [isUnread ? ['unread'] : [], states].flat().join(' · ');
    const properties = { href: `#${id}`, ariaCurrent: isCurrent ? 'page' : null, className: isUnread ? 'unread' : '' };
    return h('li', {}, h('a', properties, h('span', {}, title), h('small', {}, marks)));
  });
  if (focused) document.querySelector<HTMLElement>(`#threads a[href="${focused}"]`)?.focus();

  const unread = links.filter(({ isUnread }) => isUnread).length;
  document.title = `${unread > 0 ? `(${unread}) ` : ''}Wakeful chat`;
}

/** With no thread, it is the page for a new one. `newFrom` is the entry at which the user's news began. */
export function renderThread(view: View, thread: ShownThread | undefined, newFrom: number | null): void {
  byId('title').textContent = thread?.title ?? 'New thread';
  byId('facts').textContent = thread ? factsOf(thread) : '';
  byId('release').hidden = !thread?.isHeld;
  byId('archive').textContent = thread?.isArchived ? 'Restore' : 'Archive';
  byId('archive').hidden = !thread;
  byId('delete').hidden = !thread;
  byId('welcome').hidden = thread !== undefined;
  byId('earlier').hidden = !view.hasEarlier;
  byId('stop').hidden = !thread?.isWorking;
  byId('composer').hidden = Boolean(thread?.isArchived || thread?.isTerminated);
  byId('status').textContent = thread ? statusOf(thread) : '';

  const scroller = byId('scroller');
  const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
  const hadLine = document.querySelector('.new') !== null;
  showList(byId('watches'), liveWatches(view), showWatch);
  showAges();
  showList(byId('entries'), itemsOf(view, thread, newFrom), (item) =>
    item === 'new' ? h('p', { className: 'new', role: 'separator', ariaLabel: 'New' }, 'New') : showEntry(item),
  );

  if (isAtEnd) scroller.scrollTop = scroller.scrollHeight;
  if (!hadLine) document.querySelector('.new')?.scrollIntoView();
}

export function showAges(): void {
  for (const time of byId('watches').querySelectorAll('time')) {
    const minutes = Math.max(0, Math.floor((Date.now() - Date.parse(time.dateTime)) / 60_000));
    const hours = minutes >= 60 ? `${Math.floor(minutes / 60)} h ` : '';
    time.textContent = minutes === 0 ? 'under a minute' : `${hours}${minutes % 60} min`;
  }
}

function itemsOf(
  { entries, watches }: View,
  thread: ShownThread | undefined,
  newFrom: number | null,
): (Item | 'new')[] {
  const byMonitorId = new Map(watches.map((watch) => [watch.monitorId, watch]));
  const isAtRest = thread && !thread.isWorking && !thread.isArchived && !thread.isTerminated;
  const firstNew = newFrom === null ? undefined : entries.find(({ id }) => id >= newFrom);

  return entries.flatMap((entry) => {
    const watch = 'monitorId' in entry ? byMonitorId.get(entry.monitorId) : undefined;
    const mayRetry = entry.kind === 'notice' && entry.canRetry && isAtRest && entry === entries.at(-1);
    return [...(entry === firstNew ? ['new' as const] : []), { entry, watch, mayRetry }];
  });
}

function showWatch({ monitorId, description, startedAt }: ShownWatch): HTMLElement {
  const stop = Object.assign(action('Stop', 'DELETE', `/watches/${monitorId}`), {
    ariaLabel: `Stop watching ${description}`,
  });
  const age = startedAt ? [' for ', h('time', { dateTime: startedAt })] : [];
  return h('li', {}, h('span', {}, `Watching “${description}”`, ...age), stop);
}

function statesOf({ isHeld, isAsking, isWorking, isWatching, isTerminated }: ShownThread): string[] {
  const states = { terminated: isTerminated, held: isHeld, asking: isAsking, working: isWorking, watching: isWatching };
  return Object.entries(states).flatMap(([name, isOn]) => (isOn ? name : []));
}

function factsOf({ costUsd, unpricedTokens, guards }: ShownThread): string {
  const unpriced = `${unpricedTokens.toLocaleString('en')} tokens with no known price`;
  return [costUsd > 0 && DOLLARS.format(costUsd), unpricedTokens > 0 && unpriced, guards].filter(Boolean).join(' · ');
}

function statusOf(thread: ShownThread): string {
  if (thread.isTerminated) return 'A monitor has terminated this thread. Begin a new one.';
  if (thread.isArchived) return 'This thread is archived, and its watches have ended.';
  if (thread.isHeld) return 'A monitor has put this thread on hold. Press Release to go on.';
  if (thread.isAsking) return 'The agent waits for you to press Allow or Refuse.';
  return thread.isWorking ? 'Working…' : '';
}

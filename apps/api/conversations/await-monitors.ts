import { syncMonitors } from '../../../libs/shared/monitors/sync.ts';
import type { Backend } from '../../../libs/shared/store/backend.ts';
import { readMonitors, type StoredMonitors } from '../../../libs/shared/store/monitors.ts';
import type { ConversationRecord } from '../../../libs/shared/store/records.ts';
import { monitorsTopic } from '../../../libs/shared/store/signals.ts';
import { listFrom } from '../../../libs/shared/store/store.ts';
import { stateOf } from '../monitors/monitor-view.ts';
import type { Topics } from '../topics.ts';

// Neither wait fails when it runs out: the monitors then begin a little later.
const FILES_PATIENCE_MS = 2_000;
const QUALIFIER_GRACE_MS = 2_000;
const RECHECK_MS = 250;

/** Waits until a conversation that was just opened or changed has its monitors, and their qualifiers are settled. */
export async function awaitMonitors(
  backend: Backend,
  topics: Topics,
  { uid, revision }: ConversationRecord,
): Promise<void> {
  const filesAreRead = ({ hasWatcher, sources }: StoredMonitors): boolean =>
    !hasWatcher || (sources?.filesReadFor ?? 0) >= revision;

  const stored = await until(backend, topics, uid, FILES_PATIENCE_MS, filesAreRead);
  if (!stored || stored.mark) await syncMonitors(backend, uid);
  await awaitQualifiers(backend, topics, uid);
}

export async function awaitQualifiers(backend: Backend, topics: Topics, uid: string): Promise<void> {
  const withinMs = backend.config.monitor.qualifier_timeout * 1_000 + QUALIFIER_GRACE_MS;
  await until(backend, topics, uid, withinMs, ({ monitors }) =>
    listFrom(monitors).every(({ monitor }) => stateOf(monitor) !== 'qualifying'),
  );
}

function until(
  { store }: Backend,
  topics: Topics,
  uid: string,
  withinMs: number,
  holds: (stored: StoredMonitors) => boolean,
): Promise<StoredMonitors | undefined> {
  return topics.waitFor(monitorsTopic(uid), { withinMs, recheckMs: RECHECK_MS, endsAtShutdown: true }, async () => {
    const stored = await readMonitors(store, uid);
    return stored && (stored.conversation.state !== 'open' || holds(stored)) ? stored : undefined;
  });
}

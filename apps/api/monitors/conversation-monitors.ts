import type { Backend } from '../../../libs/shared/backend/backend.ts';
import type { Monitor, MonitorChange } from '../../../libs/shared/contract/monitors.ts';
import type { ConversationRecord } from '../../../libs/shared/conversations/conversation-record.ts';
import type { Definition } from '../../../libs/shared/monitors/definition.ts';
import { hasCapabilities, type Local, resolve, type Spec } from '../../../libs/shared/monitors/resolve.ts';
import { readMonitors, readSyncState } from '../../../libs/shared/monitors/stored-monitors.ts';
import { type Registry, syncMonitors } from '../../../libs/shared/monitors/sync.ts';
import { awaitQualifiers } from '../conversations/await-monitors.ts';
import { existing } from '../conversations/scope.ts';
import { ApiError } from '../http/api-error.ts';
import type { Topics } from '../topics.ts';
import { expectRoomFor, type MonitorScope, named, sound } from './monitor-scope.ts';
import { viewOf, viewOfStored } from './monitor-view.ts';

/** One conversation's monitors. A file or a global definition is never changed from here: it is overlaid or stopped. */
export class ConversationMonitors implements MonitorScope {
  readonly #backend: Backend;
  readonly #topics: Topics;
  readonly #conversation: ConversationRecord;

  constructor(backend: Backend, topics: Topics, conversation: ConversationRecord) {
    this.#backend = backend;
    this.#topics = topics;
    this.#conversation = conversation;
  }

  async list(): Promise<Monitor[]> {
    const { store } = this.#backend;
    const { uid } = this.#conversation;

    if (!existing(await readSyncState(store, uid)).isSynced) await syncMonitors(this.#backend, uid);

    return (await readMonitors(store, uid))
      .map((stored) => viewOfStored(this.#backend, this.#conversation, stored))
      .sort((left, right) => (left.name < right.name ? -1 : 1));
  }

  async register(definition: Definition): Promise<Monitor> {
    const { name } = definition;
    const spec = await this.#edit(name, (_local, { sources }) => {
      expectRoomFor(
        definition,
        sources.local.flatMap((local) => local.definition ?? []),
      );
      return { name, definition };
    });

    await awaitQualifiers(this.#backend, this.#topics, this.#conversation.uid);
    return this.#show(name, spec);
  }

  async change(name: string, change: MonitorChange): Promise<Monitor> {
    const spec = await this.#edit(name, (local, registry) => {
      const { definition } = visible(registry, name);
      if (!definition) throw new ApiError('monitor_unusable', 'Its file has never been good. Mend the file first.');
      if (local.definition) return { ...local, definition: sound({ ...definition, ...change }) };

      const overlay = { ...local.change, ...change };
      sound({ ...definition, ...overlay });
      return { ...local, change: overlay, stopped: local.stopped && !change.enabled };
    });
    return this.#show(name, spec);
  }

  async setPaused(name: string, paused: boolean): Promise<Monitor> {
    const spec = await this.#edit(name, (local, registry) => {
      visible(registry, name);
      return { ...local, paused, stopped: local.stopped && paused };
    });
    return this.#show(name, spec);
  }

  async remove(name: string): Promise<Monitor> {
    const before = (await this.list()).find((monitor) => monitor.name === name);

    let removed: Spec | undefined;
    await this.#edit(name, (local, registry) => {
      removed = visible(registry, name);
      return local.definition ? undefined : { name, stopped: true };
    });
    return { ...(before ?? (await this.#show(name, removed))), state: 'stopped' };
  }

  /** Replaces what this conversation has for a name, and gives the name's winner afterwards. */
  async #edit(name: string, edit: (local: Local, registry: Registry) => Local | undefined): Promise<Spec | undefined> {
    let winner: Spec | undefined;

    const isOpen = await syncMonitors(this.#backend, this.#conversation.uid, (registry) => {
      const { sources, global, conversation } = registry;
      if (!conversation.treeMonitors) {
        throw new ApiError(
          'monitor_disabled',
          'This conversation has no tree monitors. Its host may set "treeMonitors".',
        );
      }

      const edited = edit(sources.local.find((local) => local.name === name) ?? { name }, registry);
      sources.local = [...sources.local.filter((local) => local.name !== name), ...(edited ? [edited] : [])];
      winner = resolve(sources, global).find((spec) => spec.name === name);
    });

    if (!isOpen)
      throw new ApiError('conversation_terminated', 'The conversation is over, so its monitors cannot change.');
    return winner;
  }

  /** One that needs a capability which the conversation lacks is not listed, but its request is still answered. */
  async #show(name: string, spec: Spec | undefined): Promise<Monitor> {
    const unlisted = spec ? [{ ...viewOf(this.#backend, spec, this.#conversation), state: 'skipped' }] : [];
    return named([...(await this.list()), ...unlisted], name);
  }
}

function visible({ sources, global, conversation }: Registry, name: string): Spec {
  const isSeen = (spec: Spec): boolean =>
    spec.source === 'conversation' || hasCapabilities(spec, conversation.capabilities);
  return named(resolve(sources, global).filter(isSeen), name);
}

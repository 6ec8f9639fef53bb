import type { Backend } from '../../../libs/shared/backend/backend.ts';
import type { Config } from '../../../libs/shared/config/config-schema.ts';
import type { Conversation } from '../../../libs/shared/contract/conversations.ts';
import { conversationsOf } from '../../../libs/shared/conversations/conversation-record.ts';
import { type FileMonitor, type FileSource, keepLastGood } from '../../../libs/shared/monitors/resolve.ts';
import { syncMonitors } from '../../../libs/shared/monitors/sync.ts';
import { logStoreError } from '../../../libs/shared/platform/store/retry.ts';
import { RESTING_MS } from '../../../libs/shared/platform/time/pace.ts';
import { repeat } from '../../../libs/shared/platform/time/repeat.ts';
import { findFolders } from './find-folders.ts';
import { MonitorFolder } from './monitor-folder.ts';

// Folders are checked, not subscribed to: most do not exist yet, and mounted ones send no events.

/** Keeps the conversations of this machine supplied with its monitor files. */
export class FileFollower {
  readonly #backend: Backend;
  readonly #machine: string;
  readonly #folders = new Map<string, MonitorFolder>();
  /** For each conversation, its folders and what each held when it was last told. */
  readonly #told = new Map<string, Map<MonitorFolder, FileMonitor[]>>();
  readonly #toRetry = new Set<string>();
  readonly #stopping = new AbortController();
  #inDoubt = true;
  /** The block of the config that chose the folders. */
  #settings: Config['monitor'] | undefined;
  #updatesUnderWay = 0;
  #following: Promise<void> = Promise.resolve();

  constructor(backend: Backend, machine: string) {
    this.#backend = backend;
    this.#machine = machine;
  }

  start(): void {
    this.#following = repeat(RESTING_MS, this.#stopping.signal, () =>
      this.#check().catch((error: unknown) =>
        logStoreError(this.#backend.log, error, 'Could not follow monitor files'),
      ),
    );
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#following;
  }

  /** Signals may have been missed. */
  doubt(): void {
    this.#inDoubt = true;
  }

  /** For a conversation that has been opened, changed, moved or ended. */
  async update(uid: string): Promise<void> {
    this.#toRetry.delete(uid);
    this.#updatesUnderWay++;
    const told = new Map<MonitorFolder, FileMonitor[]>();

    try {
      await syncMonitors(this.#backend, uid, async ({ conversation, sources }) => {
        told.clear();
        if (conversation.machine !== this.#machine) return false;

        const folders = this.#foldersOf(conversation);
        await Promise.all(folders.map((folder) => folder.refresh()));
        for (const folder of folders) told.set(folder, folder.files);
        // The folders forget their last good versions when this process ends. The conversation does not.
        sources.files = keepLastGood(sources.files, [...told.values()].flat());
        return true;
      });

      if (told.size > 0) this.#told.set(uid, told);
      else this.#told.delete(uid);
    } catch (error) {
      this.#toRetry.add(uid);
      logStoreError(this.#backend.log, error, 'Could not give a conversation its monitor files');
    } finally {
      this.#updatesUnderWay--;
    }
  }

  async #check(): Promise<void> {
    const { monitor } = this.#backend.config;
    if (this.#settings !== monitor) this.doubt();
    this.#settings = monitor;

    if (this.#inDoubt) {
      const listed = await this.#backend.store.call<string[]>('SMEMBERS', conversationsOf(this.#machine));
      for (const uid of [...listed, ...this.#told.keys()]) this.#toRetry.add(uid);
      this.#inDoubt = false;
    }

    const inUse = new Set([...this.#told.values()].flatMap((told) => [...told.keys()]));
    // A folder that an update is still reading has no conversation yet. Dropped, it would lose its last good versions.
    if (this.#updatesUnderWay === 0) {
      for (const [key, folder] of this.#folders) if (!inUse.has(folder)) this.#folders.delete(key);
    }
    await Promise.all([...inUse].map((folder) => folder.refresh()));

    const outdated = [...this.#told].filter(([, told]) => [...told].some(([folder, files]) => folder.files !== files));
    for (const uid of new Set([...this.#toRetry, ...outdated.map(([uid]) => uid)])) {
      if (!this.#stopping.signal.aborted) await this.update(uid);
    }
  }

  /** Weakest first. */
  #foldersOf({ workspace, trustWorkspace, treeMonitors }: Conversation): MonitorFolder[] {
    const { config } = this.#backend;
    if (!config.monitor.enabled || !treeMonitors) return [];

    const folders = findFolders(config, trustWorkspace ? (workspace ?? '.') : undefined);
    return folders.map(([source, path]) => this.#folder(source, path));
  }

  #folder(source: FileSource, path: string): MonitorFolder {
    const key = `${source}:${path}`;
    const folder = this.#folders.get(key) ?? new MonitorFolder(path, source);
    this.#folders.set(key, folder);
    return folder;
  }
}

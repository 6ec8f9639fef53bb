import { EventEmitter, once } from 'node:events';
import {
  ConversationClient,
  type ConversationSettings,
  type Guards,
  HostClient,
  type MonitorDefinition,
  type OpenedConversation,
  type Resumed,
  type Standing,
  type Tool,
  type ToolList,
  WakefulError,
} from '../../client/index.ts';
import type { FindService } from './find-service.ts';
import { pause } from './waiting.ts';

const POLLING_LEASE_MS = 60_000;
// A host with a webhook need not be running all the time.
const WEBHOOK_LEASE_MS = 86_400_000;
const RETRY_MS = 250;

/** One opening of the conversation, good until a request on it fails. */
export interface Connection {
  host: HostClient;
  client: ConversationClient;
  isLocal: boolean;
  tools: Tool[];
  standing: Standing;
  /** Undefined where there can be none. */
  guards: Guards | undefined;
  webhookSecret: string | undefined;
}

export interface LinkOptions {
  id: string;
  settings: ConversationSettings;
  webhook: string | undefined;
  folder: string | undefined;
  allTools: boolean;
  monitors?: readonly MonitorDefinition[];
  find: FindService;
  signal: AbortSignal;
}

/** The service, or this conversation in it, is no longer where it was. Opening it again may mend that. */
export function isLostLink(error: unknown): boolean {
  return error instanceof WakefulError && (error.status === undefined || error.status === 401);
}

/** A service of an earlier release has neither gates nor holds. */
export function hasNoGates(error: unknown): boolean {
  return error instanceof WakefulError && error.code === 'not_found';
}

/** Opens the conversation, and again after each loss. It emits `resumed`, `up`, `lost` and, once for each outage, `down`. */
export class Link extends EventEmitter<{ resumed: [Resumed]; up: [Connection]; lost: []; down: [Error] }> {
  #options: LinkOptions;
  #current: Connection | undefined;
  #opening: Promise<Connection> | undefined;
  #isDown = false;
  #hasOpened = false;

  constructor(options: LinkOptions) {
    super();
    this.setMaxListeners(0);
    this.#options = options;
  }

  get current(): Connection | undefined {
    return this.#current;
  }

  get leaseMs(): number {
    return leaseOf(this.#options);
  }

  async connect({ mayStart }: { mayStart: boolean }): Promise<Connection> {
    // An attempt under way may not be allowed to start the service. Wait for it, and if it fails make a new one.
    if (mayStart) await this.settled();
    if (this.#current) return this.#current;

    this.#opening ??= this.#open(mayStart).finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  /** The settings also hold for every later opening. */
  async change(settings: ConversationSettings): Promise<void> {
    await this.settled();
    this.#options = { ...this.#options, settings: { ...this.#options.settings, ...settings } };

    const { id, signal } = this.#options;
    await this.#current?.host.openConversation(id, settings, { signal });
  }

  /** Resolves once no opening is under way. */
  async settled(): Promise<void> {
    await Promise.allSettled([this.#opening]);
  }

  /** The next request looks for the service afresh, so that no token goes to whatever takes over its port. */
  lose(connection: Connection): void {
    if (this.#current !== connection) return;

    this.#current = undefined;
    this.emit('lost');
  }

  /** For a request that is safe to repeat: waits out any outage. A refusal is thrown, as is the link's closing. */
  async withRetries<T>(
    call: (connection: Connection) => Promise<T>,
    signal: AbortSignal = this.#options.signal,
  ): Promise<T> {
    for (; ; await pause(RETRY_MS, signal)) {
      signal.throwIfAborted();
      const connection: Connection = this.#current ?? (await once(this, 'up', { signal }))[0];
      try {
        return await call(connection);
      } catch (error) {
        if (isLostLink(error)) this.lose(connection);
        else if (!(error instanceof WakefulError && (error.status ?? 0) >= 502)) throw error;
      }
    }
  }

  /** The service says this only once, so it must not wait for the requests that follow, which may fail. */
  #noteOpened({ resumed }: OpenedConversation): void {
    this.#hasOpened = true;
    if (resumed) this.emit('resumed', resumed);
  }

  async #open(mayStart: boolean): Promise<Connection> {
    let connection: Connection;
    try {
      connection = await open(this.#options, { mayStart, resume: !this.#hasOpened }, (opened) =>
        this.#noteOpened(opened),
      );
    } catch (error) {
      if (!this.#isDown && !this.#options.signal.aborted) this.emit('down', error as Error);
      this.#isDown = true;
      throw error;
    }

    this.#isDown = false;
    this.#current = connection;
    this.emit('up', connection);
    return connection;
  }
}

/** After an upgrade, the service of the earlier release may still be running. */
export function explainOlderService(error: unknown): never {
  if (
    !(
      error instanceof WakefulError &&
      /^Unknown field "(?:attended|unguarded|label|resume|sandbox)"/.test(error.message)
    )
  )
    throw error;

  const message =
    'The service that is running is older than this adapter. Stop it with `wakeful down`, and start it again.';
  throw new WakefulError({ code: error.code, message }, error.status);
}

function leaseOf({ settings, webhook }: LinkOptions): number {
  return settings.leaseMs ?? (webhook === undefined ? POLLING_LEASE_MS : WEBHOOK_LEASE_MS);
}

/** After an upgrade, the service that still runs may know only the pair, and refuse the query. */
async function listTools(client: ConversationClient, { allTools, signal }: LinkOptions): Promise<ToolList> {
  try {
    return await client.listTools({ all: allTools, signal });
  } catch (error) {
    if (!(allTools && error instanceof WakefulError && error.status === 400)) throw error;
    return client.listTools({ signal });
  }
}

async function addMissingMonitors(client: ConversationClient, { monitors = [], signal }: LinkOptions): Promise<void> {
  if (monitors.length === 0) return;

  const { items } = await client.monitors.list({ limit: 1_000, signal });
  const known = items.flatMap(({ name, state }) => (state === 'invalid' ? [] : name));
  for (const monitor of monitors)
    if (!known.includes(monitor.name)) await client.monitors.register(monitor, { signal });
}

async function open(
  options: LinkOptions,
  { mayStart, resume }: { mayStart: boolean; resume: boolean },
  onOpened: (opened: OpenedConversation) => void,
): Promise<Connection> {
  const { id, settings, webhook, folder, find, signal } = options;
  const { url, token, isLocal = false } = await find({ mayStart, signal });
  const host = new HostClient({ url, token });

  const workspace = settings.workspace ?? (isLocal ? (folder ?? process.cwd()) : undefined);
  const defaults: ConversationSettings = {
    leaseMs: leaseOf(options),
    delivery: webhook === undefined ? { type: 'inbox' } : { type: 'webhook', url: webhook },
  };
  const opened = await host
    .openConversation(id, { ...defaults, ...settings, workspace }, { resume, signal })
    .catch(explainOlderService);
  onOpened(opened);
  const client = new ConversationClient({ url, token: opened.token });
  if (opened.state === 'open') await addMissingMonitors(client, options);

  const readGuards = (): Promise<Guards | undefined> =>
    client.getGuards({ signal }).catch((error: unknown) => (hasNoGates(error) ? undefined : Promise.reject(error)));
  const [{ items: tools }, guards] = await Promise.all([
    listTools(client, options),
    settings.treeMonitors === false ? undefined : readGuards(),
  ]);
  const standing = opened.state === 'terminated' ? await host.getConversation(id, { signal }) : { state: opened.state };
  return { host, client, isLocal, tools, standing, guards, webhookSecret: opened.webhookSecret };
}

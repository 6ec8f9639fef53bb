import type { ConversationSettings, Delivery, Standing, TerminationResult, Tool, Watch } from '../../client/index.ts';
import { type FindService, findLocalService, type Service } from './find-service.ts';
import { HostedAgent } from './hosted-agent.ts';
import { letterOf, ROOT } from './letter.ts';
import { type Connection, Link } from './link.ts';
import { Mailbox } from './mailbox.ts';
import { pollInbox } from './poll-inbox.ts';
import { Receipts } from './receipts.ts';
import { Reporter } from './reporter.ts';
import type { Shared } from './shared.ts';
import { atMost } from './waiting.ts';
import { listAllWatches, WatchList } from './watch-list.ts';

const READY_PATIENCE_MS = 20_000;
const FLUSH_PATIENCE_MS = 2_000;
const END_PATIENCE_MS = 3_000;
const TICK_MS = 1_000;
const TICKS_PER_LOOK = 10;
// An interrupt that an idle agent has not got by then must not go on refusing its tools. A wake is given until its
// receipt is due, since a host may hold it for as long as the user has a dialog open.
const IDLE_TICKS_TO_CONFIRM = 10;

export interface HostOptions {
  /** The host's own id for the conversation. One that is still open is resumed, with its watches. */
  id: string;
  /** The defaults are the API's, but for a lease of a minute. */
  settings?: Omit<ConversationSettings, 'delivery'>;
  /** The workspace, if the service is on this computer and the settings name none. Default: the current folder. */
  folder?: string;
  /** Default: the one at `WAKEFUL_URL`, else the local one, which is started if none runs. */
  service?: Service | FindService;
  /** The agent has mail. If it is idle, `take` that and start a turn. This is repeated until it is taken. */
  onMail?(agent: HostedAgent): void;
  /** Called once. Stop every agent. */
  onTerminate?(result: TerminationResult): void;
  onTools?(tools: Tool[]): void;
  /** The live watches, whenever they may have changed. */
  onWatches?(watches: Watch[]): void;
  /** A line for the user, such as that the service is down. Default: it goes to stderr. */
  onNotice?(text: string): void;
}

export interface CloseOptions {
  /** Leave it open, with its watches, for another `HostedConversation` to resume within its lease. */
  keep?: boolean;
  /** How long to wait for the last events and receipts to be sent. Default: 2,000. */
  flushMs?: number;
}

/** An agent host's side of one conversation. Until it is closed, it keeps the process alive. */
export class HostedConversation {
  readonly root: HostedAgent;
  /** Resolves once it is open, has failed to open, or has taken 20 s. It goes on trying by itself. */
  readonly ready: Promise<void>;

  readonly #options: HostOptions;
  readonly #polling = new AbortController();
  readonly #requests = new AbortController();
  readonly #link: Link;
  readonly #receipts: Receipts;
  readonly #reporter: Reporter;
  readonly #mailbox: Mailbox;
  readonly #watches = new WatchList();
  readonly #agents = new Map<string, HostedAgent>();
  readonly #ticker = setInterval(() => this.#tick(), TICK_MS).unref();
  #ticks = 0;
  #idleTicks = 0;
  #looking: Promise<unknown> = Promise.resolve();
  #tools: Tool[] = [];
  #termination: TerminationResult | undefined;
  #hasToldOfTermination = false;
  #closing: Promise<void> | undefined;

  constructor(options: HostOptions) {
    const { id, settings = {}, folder, service = findLocalService() } = options;
    const find = typeof service === 'function' ? service : async () => service;

    this.#options = options;
    this.#link = new Link({ id, settings, folder, find, signal: this.#requests.signal });
    this.#receipts = new Receipts(this.#link);
    this.#mailbox = new Mailbox((delivery, receipt) => this.#receipts.send(delivery, receipt));
    this.#reporter = new Reporter(this.#link, {
      onStanding: (standing) => this.#noteStanding(standing),
      onNotice: (text) => this.#notice(text),
    });
    this.root = new HostedAgent(this.#shared(), ROOT);

    this.#link.on('up', (connection) => this.#noteOpening(connection));
    this.#link.on('down', ({ message }) =>
      this.#notice(`Wakeful is out of reach, so the agent goes on without watches or tree monitors. ${message}`),
    );

    const opened = Promise.allSettled([this.#link.connect({ mayStart: true })]);
    this.ready = atMost(READY_PATIENCE_MS, opened);
    void opened.then(() => this.#poll());
  }

  /** `Monitor` and `MonitorStop`, or neither. */
  get tools(): Tool[] {
    return this.#termination ? [] : this.#tools;
  }

  /** Once set, it stays. */
  get termination(): TerminationResult | undefined {
    return this.#termination;
  }

  /** Whether any watch has yet to tell an agent of its end. */
  get isWaiting(): boolean {
    return !this.#watches.isEmpty && !this.#termination;
  }

  /** Undefined for one that has ended. */
  agent(id: string): HostedAgent | undefined {
    return this.#agents.get(id);
  }

  /** Newest first, ended ones included. */
  async listWatches(): Promise<Watch[]> {
    return listAllWatches((await this.#link.connect({ mayStart: false })).client);
  }

  /** Ends the conversation and its watches. A terminated one is left as it is, so that resuming it changes nothing. */
  close(options: CloseOptions = {}): Promise<void> {
    this.#closing ??= this.#close(options);
    return this.#closing;
  }

  async #close({ keep = false, flushMs = FLUSH_PATIENCE_MS }: CloseOptions): Promise<void> {
    clearInterval(this.#ticker);
    this.#polling.abort();
    for (const agent of this.#agents.values()) agent.end();
    this.#mailbox.giveUp(this.#mailbox.unread);

    await atMost(flushMs, this.#link.settled());
    if (this.#link.current) await atMost(flushMs, Promise.all([this.#reporter.flush(), this.#receipts.flush()]));
    this.#requests.abort();
    if (keep || this.#termination) return;

    // Should this fail, the lease ends it.
    const signal = AbortSignal.timeout(END_PATIENCE_MS);
    await Promise.allSettled([this.#link.current?.host.endConversation(this.#options.id, { signal })]);
  }

  #shared(): Shared {
    const termination = (): TerminationResult | undefined => this.#termination;
    return {
      link: this.#link,
      mailbox: this.#mailbox,
      watches: this.#watches,
      agents: this.#agents,
      get termination() {
        return termination();
      },
      readerOf: ({ agentId }) => this.#agents.get(agentId) ?? this.root,
      settle: (delivery, receipt) => this.#receipts.send(delivery, receipt),
      sendReceipts: () => atMost(FLUSH_PATIENCE_MS, this.#receipts.flush()),
      report: (event) => {
        if (this.#options.settings?.treeMonitors !== false && !this.#termination) this.#reporter.report(event);
      },
      announce: () => queueMicrotask(() => this.#announce()),
      look: () => this.#look(),
      need: () => void Promise.allSettled([this.#closing ?? this.#link.connect({ mayStart: true })]),
    };
  }

  #poll(): Promise<void> {
    return pollInbox({
      link: this.#link,
      signal: this.#polling.signal,
      isAwaited: () => this.isWaiting,
      onDelivery: (delivery, connection) => this.#receive(delivery, connection),
      onDrained: () => this.#announce(),
    });
  }

  async #receive(delivery: Delivery, { host }: Connection): Promise<void> {
    if (delivery.kind !== 'terminate') {
      const letter = letterOf(delivery);
      this.#mailbox.add(letter);
      if (letter.endsWatch) this.#look();
      return;
    }

    // The latch closes at once. The exception's name is only in the conversation's record.
    const { monitor, message, exception } = delivery.body;
    this.#termination ??= { monitor, name: 'Terminated', message, exception: exception ?? {} };
    this.#receipts.send(delivery, { outcome: 'steered' });

    const signal = AbortSignal.timeout(END_PATIENCE_MS);
    const recorded = await host.getConversation(this.#options.id, { signal }).catch(() => undefined);
    this.#noteStanding({ state: 'terminated', result: recorded?.result ?? this.#termination });
    this.#polling.abort();
  }

  #noteOpening({ tools, standing }: Connection): void {
    const isChange = JSON.stringify(tools) !== JSON.stringify(this.#tools);
    this.#tools = tools;
    if (isChange) this.#tell(() => this.#options.onTools?.(this.tools));

    this.#noteStanding(standing);
    this.#look();
  }

  #noteStanding({ result }: Standing): void {
    if (!result || this.#hasToldOfTermination) return;

    this.#termination = result;
    this.#hasToldOfTermination = true;
    this.#mailbox.giveUp(this.#mailbox.unread);
    this.#tell(() => this.#options.onWatches?.([]));
    this.#tell(() => this.#options.onTerminate?.(result));
  }

  #tick(): void {
    const interrupts = this.#mailbox.unread.filter(({ kind }) => kind === 'interrupt');
    this.#idleTicks = this.root.isIdle && interrupts.length > 0 ? this.#idleTicks + 1 : 0;
    if (this.#idleTicks > IDLE_TICKS_TO_CONFIRM) this.#mailbox.giveUpUnconfirmed(interrupts);

    if (++this.#ticks % TICKS_PER_LOOK === 0 && this.isWaiting) this.#look();
    this.#announce();
  }

  /** One at a time, so that an old list never overwrites a newer. One that fails is made again on reconnecting. */
  #look(): void {
    const look = async (): Promise<void> => {
      const client = this.#link.current?.client;
      if (!client) return;

      const { live, lost } = await this.#watches.look(client, this.#polling.signal);
      if (this.#termination) return;

      const unread = new Set(this.#mailbox.unread.map(({ endsWatch }) => endsWatch));
      for (const letter of lost) if (!unread.has(letter.endsWatch)) this.#mailbox.add(letter);
      this.#tell(() => this.#options.onWatches?.(live));
      this.#announce();
    };
    this.#looking = Promise.allSettled([this.#looking.then(look)]);
  }

  #announce(): void {
    if (this.#termination) return;
    for (const agent of this.#agents.values()) if (agent.hasMail) this.#tell(() => this.#options.onMail?.(agent));
  }

  #notice(text: string): void {
    this.#tell(() => (this.#options.onNotice ?? console.error)(text));
  }

  /** A listener that throws must not pass for an outage, nor stop the deliveries. */
  #tell(listener: () => void): void {
    try {
      if (!this.#closing) listener();
    } catch (error) {
      process.emitWarning(error as Error);
    }
  }
}

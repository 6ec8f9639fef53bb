import type {
  ConversationSettings,
  Delivery,
  Guards,
  Hold,
  Receipt,
  Resumed,
  Snapshot,
  Standing,
  TerminationResult,
  Tool,
  Watch,
} from '../../client/index.ts';
import { type AwaitedWatch, ROOT, resumedMessage, toAgentMessage } from './agent-message.ts';
import { ConversationGates } from './conversation-gates.ts';
import { ConversationStanding } from './conversation-standing.ts';
import { describeLeaving } from './describe-leaving.ts';
import { findLocalService } from './find-service.ts';
import { GuardList } from './guard-list.ts';
import { HostedAgent } from './hosted-agent.ts';
import { keepConnected } from './keep-connected.ts';
import { type Connection, Link } from './link.ts';
import { Mailbox } from './mailbox.ts';
import type { CloseOptions, HostOptions } from './options.ts';
import { Receipts } from './receipts.ts';
import { Reporter } from './reporter.ts';
import type { Shared } from './shared.ts';
import { correctionsFor } from './stale-agents.ts';
import { atMost } from './waiting.ts';
import { WatchInputs } from './watch-inputs.ts';
import { listAllWatches, WatchList } from './watch-list.ts';
import { type WebhookRequest, Webhooks } from './webhooks.ts';

const READY_TIMEOUT_MS = 20_000;
const FLUSH_TIMEOUT_MS = 2_000;
const END_TIMEOUT_MS = 3_000;
const TICK_MS = 1_000;
const TICKS_PER_REFRESH = 10;
// An interrupt that an idle agent has not got by then must not go on refusing its tools. A wake is given until its
// receipt is due, since a host may hold it for as long as the user has a dialog open.
const IDLE_TICKS_TO_CONFIRM = 10;

export type Totals = Snapshot['totals'] & { since: string };

/** An agent host's side of one conversation. Until it is closed, it keeps the process alive. */
export class HostedConversation {
  readonly root: HostedAgent;
  /** Resolves once it is open, has failed to open, or has taken 20 s. It goes on trying by itself. */
  readonly ready: Promise<void>;

  readonly #options: HostOptions;
  readonly #polling = new AbortController();
  readonly #requests = new AbortController();
  readonly #link: Link;
  readonly #webhooks: Webhooks | undefined;
  readonly #receipts: Receipts;
  readonly #reporter: Reporter;
  readonly #mailbox: Mailbox;
  readonly #watches: WatchList;
  readonly #guards: GuardList;
  readonly #gates: ConversationGates;
  readonly #standing = new ConversationStanding(() => this.#guards.hold);
  readonly #agents = new Map<string, HostedAgent>();
  readonly #ticker = setInterval(() => this.#tick(), TICK_MS).unref();
  #label: string | undefined;
  #ticks = 0;
  #idleTicks = 0;
  #refreshing: Promise<unknown> = Promise.resolve();
  #tools: Tool[] = [];
  /** As last listed. */
  #live: Watch[] | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: HostOptions) {
    const { id, settings = {}, webhook, folder, monitors, allTools = false, service = findLocalService() } = options;
    const find = typeof service === 'function' ? service : async () => service;

    this.#options = options;
    this.#label = settings.label;
    this.#link = new Link({ id, settings, webhook, folder, monitors, allTools, find, signal: this.#requests.signal });
    this.#webhooks = webhook === undefined ? undefined : new Webhooks(this.#link, id);
    this.#watches = new WatchList(options.awaited ?? [], () => this.#notifyOfAwaited());
    this.#receipts = new Receipts(this.#link);
    this.#mailbox = new Mailbox((delivery, receipt) => this.#receipts.send(delivery, receipt));
    this.#reporter = new Reporter(this.#link, {
      onStanding: (standing) => this.#noteStanding(standing),
      onNotice: (text) => this.#notice(text),
    });
    this.#guards = new GuardList(this.#link, {
      onHold: (hold) => this.#noteHold(hold),
      onOpening: (line) => (options.onGuards ? this.#callListener(() => options.onGuards?.(line)) : this.#notice(line)),
      onNotice: (text) => this.#notice(text),
    });
    this.root = new HostedAgent(this.#shared(), ROOT);

    this.#link.on('resumed', (resumed) => this.#noteResumption(resumed));
    this.#link.on('up', (connection) => this.#noteOpening(connection));
    this.#link.on('down', ({ message }) =>
      this.#notice(
        `Wakeful is out of reach, so the agent goes on without watches or tree monitors. ${message}` +
          (this.#guards.current?.items.some(({ gate }) => gate?.fail === 'closed')
            ? ' Closed gates still stop their calls.'
            : ''),
      ),
    );

    const opened = Promise.allSettled([this.#link.connect({ mayStart: true })]);
    this.#gates = new ConversationGates({
      link: this.#link,
      guards: this.#guards,
      opened,
      flushEvents: () => this.#reporter.flush(),
      ensureService: () => this.#ensureService(),
      refreshStanding: () => this.#refreshStanding(),
      onNotice: (text) => this.#notice(text),
    });
    this.ready = atMost(READY_TIMEOUT_MS, opened);
    void opened.then(() => this.#keepConnected());
    if (settings.treeMonitors !== false) void opened.then(() => this.#guards.follow(this.#polling.signal));
  }

  /** `Monitor` and `MonitorStop`, and what `allTools` adds. Or none. */
  get tools(): Tool[] {
    return this.termination ? [] : this.#tools;
  }

  /** Once set, it stays. */
  get termination(): TerminationResult | undefined {
    return this.#standing.termination;
  }

  /** While it is held, every call is refused, and no agent has mail. */
  get hold(): Hold | undefined {
    return this.#standing.hold;
  }

  /** @internal As last heard, for another process of the host, which may have to go on without this one. */
  get guards(): Guards | undefined {
    return this.#guards.current;
  }

  /** Whether any watch has yet to tell an agent of its end. */
  get isWaiting(): boolean {
    return !this.#watches.isEmpty && !this.termination;
  }

  /** The watches whose end the root agent has yet to answer, as JSON to save for resuming this conversation. */
  get awaited(): AwaitedWatch[] {
    return this.termination ? [] : this.#watches.unfinished;
  }

  /** For the user, just before `close`: which watches go on, and which end. Undefined if none is live. */
  get leavingNotice(): string | undefined {
    if (this.termination || this.#closing) return undefined;
    return describeLeaving(this.#live ?? [], { isHeld: this.hold !== undefined });
  }

  /** Undefined for one that has ended. */
  agent(id: string): HostedAgent | undefined {
    return this.#agents.get(id);
  }

  /** Newest first, ended ones included. */
  async listWatches(): Promise<Watch[]> {
    return listAllWatches((await this.#link.connect({ mayStart: false })).client);
  }

  /** For a person. The agent is woken with its ending, as with any other. */
  async stopWatch(monitorId: string): Promise<void> {
    await (await this.#link.connect({ mayStart: true })).client.stopWatch(monitorId);
    this.#refreshWatches();
  }

  /** Its tokens and cost, with all that has been reported so far. They begin again if its id is opened after it has ended. */
  async getTotals(): Promise<Totals> {
    const { host, client } = await this.#link.connect({ mayStart: false });
    await this.#reporter.flush();
    const [{ totals }, { openedAt }] = await Promise.all([client.getTree(), host.getConversation(this.#options.id)]);
    return { ...totals, since: openedAt };
  }

  /** @internal The gates that may apply to a call, for a host that cannot ask them and must say so. */
  gatesFitting(tool: string, input: unknown): string[] {
    return this.#gates.fitting(tool, input);
  }

  /** Lifts a hold. Call it only for a person, and never from a tool. The root agent then has mail. */
  async release(): Promise<void> {
    const { host, client } = await this.#link.connect({ mayStart: true });
    await host.releaseConversation(this.#options.id);
    this.#guards.note(await client.getGuards());
  }

  /** Says why the host cannot report to monitors or ask gates, or with null that it can again. It never throws. */
  setUnguarded(reason: string | null): Promise<void> {
    return this.#change({ unguarded: reason });
  }

  /** For a session that has got a title, or another one. It never throws. */
  async setLabel(label: string): Promise<void> {
    if (label === this.#label) return;

    this.#label = label;
    await this.#change({ label });
  }

  /** For an agent that waits out a hold where it stands. It also resolves at a termination, and on closing. */
  untilReleased(signal?: AbortSignal): Promise<void> {
    return this.#standing.untilReleased(signal);
  }

  /** The delivery in a webhook, if it is this conversation's. Otherwise a `WakefulError`, with the status to answer. */
  async verify(request: WebhookRequest): Promise<Delivery> {
    return this.#requireWebhooks().verify(request);
  }

  /** Takes a verified delivery, and resolves with its receipt: the body to answer the webhook with. */
  async deliver(delivery: Delivery): Promise<Receipt> {
    if (!this.#requireWebhooks().claim(delivery)) return { outcome: 'unknown' };
    if (this.#closing || (this.termination && delivery.kind !== 'terminate')) return { outcome: 'busy' };

    const receipt = this.#receipts.expect(delivery);
    await this.#receive(delivery);
    this.#notifyOfMail();
    return receipt;
  }

  /**
   * Ends its watches, but for the durable ones. With none of those, it ends the conversation. A held or terminated one is
   * left as it is, so that resuming it changes nothing.
   */
  close(options: CloseOptions = {}): Promise<void> {
    this.#closing ??= this.#close(options);
    this.#standing.close();
    return this.#closing;
  }

  async #change(settings: ConversationSettings): Promise<void> {
    // It would open the conversation again.
    if (this.#closing) return;

    const connection = this.#link.current;
    // Opening it again sends the settings too.
    await this.#link.change(settings).catch(() => connection && this.#link.lose(connection));
  }

  async #close({ keep = false, endDurable = false, flushMs = FLUSH_TIMEOUT_MS }: CloseOptions): Promise<void> {
    clearInterval(this.#ticker);
    this.#polling.abort();
    for (const agent of this.#agents.values()) agent.end();
    this.#mailbox.giveUp(this.#mailbox.unread.filter(({ isNote }) => !isNote));

    await atMost(flushMs, this.#link.settled());
    if (this.#link.current) await atMost(flushMs, Promise.all([this.#reporter.flush(), this.#receipts.flush()]));
    this.#requests.abort();
    if (keep || this.termination || this.hold) return;

    // Should this fail, the lease ends it.
    const signal = AbortSignal.timeout(END_TIMEOUT_MS);
    const retell = this.#mailbox.unread.some(({ isNote }) => isNote);
    const ending = { keep: endDurable ? undefined : ('durable' as const), retell, signal };
    await Promise.allSettled([this.#link.current?.host.endConversation(this.#options.id, ending)]);
  }

  #shared(): Shared {
    const standing = this.#standing;
    return {
      link: this.#link,
      mailbox: this.#mailbox,
      watches: this.#watches,
      inputs: new WatchInputs(),
      agents: this.#agents,
      get termination() {
        return standing.termination;
      },
      get hold() {
        return standing.hold;
      },
      askGates: (request) => this.#gates.ask(request),
      recipientOf: ({ agentId }) => this.#agents.get(agentId) ?? this.root,
      settle: (delivery, receipt) => this.#receipts.send(delivery, receipt),
      sendReceipts: () => atMost(FLUSH_TIMEOUT_MS, this.#receipts.flush()),
      report: (event) => {
        if (this.#options.settings?.treeMonitors !== false && !this.termination) this.#reporter.report(event);
      },
      notifyOfMail: () => queueMicrotask(() => this.#notifyOfMail()),
      refreshWatches: () => this.#refreshWatches(),
      ensureService: () => this.#ensureService(),
    };
  }

  #ensureService(): void {
    void Promise.allSettled([this.#closing ?? this.#link.connect({ mayStart: true })]);
  }

  async #refreshStanding(): Promise<void> {
    const { host, client } = await this.#link.connect({ mayStart: false });
    this.#noteStanding(await host.getConversation(this.#options.id));
    this.#guards.note(await client.getGuards());
  }

  #requireWebhooks(): Webhooks {
    if (this.#webhooks) return this.#webhooks;
    throw new TypeError('This conversation polls for its deliveries. Open it with the "webhook" option.');
  }

  #keepConnected(): Promise<void> {
    const inbox = {
      onDelivery: (delivery: Delivery) => this.#receive(delivery),
      onDrained: () => this.#notifyOfMail(),
    };
    return keepConnected({
      link: this.#link,
      signal: this.#polling.signal,
      isAwaited: () =>
        this.isWaiting || this.hold !== undefined || (!this.root.isIdle && Boolean(this.#guards.current?.items.length)),
      inbox: this.#webhooks ? undefined : inbox,
    });
  }

  async #receive(delivery: Delivery): Promise<void> {
    // The list of guards says whether a hold still lasts, which a delivery that has waited may not.
    if (delivery.kind !== 'wake' && (delivery.body.held || delivery.body.released)) this.#guards.refresh();
    if (delivery.kind === 'interrupt' && delivery.body.held)
      return this.#receipts.send(delivery, { outcome: 'steered' });

    if (delivery.kind !== 'terminate') {
      const message = toAgentMessage(delivery);
      this.#mailbox.add(message);
      if (message.endsWatch) this.#refreshWatches();
      return;
    }

    // Refuse tools at once. The exception's name is not in the delivery, so it is then read from the conversation.
    const { monitor, message, exception } = delivery.body;
    const known = this.#standing.beginTermination({ monitor, name: 'Terminated', message, exception: exception ?? {} });
    this.#receipts.send(delivery, { outcome: 'steered' });

    const signal = AbortSignal.timeout(END_TIMEOUT_MS);
    const recorded = await this.#link
      .withRetries(({ host }) => host.getConversation(this.#options.id, { signal }), signal)
      .catch(() => undefined);
    this.#noteStanding({ state: 'terminated', result: recorded?.result ?? known });
    this.#polling.abort();
  }

  #noteResumption({ running, ended: endings, leftOut }: Resumed): void {
    const ended = this.#watches.sortOutEndings(endings);
    if (running.length + ended.length > 0) this.#mailbox.add(resumedMessage({ running, ended, leftOut }));
  }

  #noteOpening({ tools, standing, guards }: Connection): void {
    const isChange = JSON.stringify(tools) !== JSON.stringify(this.#tools);
    this.#tools = tools;
    if (isChange) this.#callListener(() => this.#options.onTools?.(this.tools));

    this.#noteStanding(standing);
    this.#guards.note(guards);
    this.#refreshWatches();
  }

  #noteHold(hold: Hold | undefined): void {
    if (this.termination) return;

    this.#callListener(() => this.#options.onHold?.(hold));
    this.#standing.noteChange();
    this.#notifyOfMail();
  }

  #noteStanding({ result }: Standing): void {
    if (!result || !this.#standing.finishTermination(result)) return;

    this.#mailbox.giveUp(this.#mailbox.unread);
    this.#callListener(() => this.#options.onWatches?.([], []));
    this.#callListener(() => this.#options.onTerminate?.(result));
    this.#notifyOfAwaited();
  }

  #tick(): void {
    const interrupts = this.#mailbox.unread.filter(({ kind }) => kind === 'interrupt');
    this.#idleTicks = this.root.isIdle && interrupts.length > 0 ? this.#idleTicks + 1 : 0;
    if (this.#idleTicks > IDLE_TICKS_TO_CONFIRM) this.#mailbox.giveUpUnconfirmed(interrupts);

    if (++this.#ticks % TICKS_PER_REFRESH === 0 && this.isWaiting) this.#refreshWatches();
    this.#notifyOfMail();
  }

  /**
   * Refreshes run one at a time, so that an old list never overwrites a newer. A failed one is repeated on
   * reconnecting.
   */
  #refreshWatches(): void {
    const refresh = async (): Promise<void> => {
      const client = this.#link.current?.client;
      if (!client) return;

      const { live, ended, lost } = await this.#watches.reconcile(client, this.#polling.signal);
      if (this.termination) return;

      const followsAnother = !this.#live && [...live, ...ended].some(({ durable }) => durable);
      this.#live = live;

      const unread = new Set(this.#mailbox.unread.map(({ endsWatch }) => endsWatch));
      for (const message of lost) if (!unread.has(message.endsWatch)) this.#mailbox.add(message);
      this.#callListener(() => this.#options.onWatches?.(live, ended));
      this.#notifyOfMail();

      if (!followsAnother || this.#options.settings?.treeMonitors === false) return;
      const tree = await client.getTree({ signal: this.#polling.signal });
      for (const event of correctionsFor(tree, this.#agents)) this.#reporter.report(event);
    };
    this.#refreshing = Promise.allSettled([this.#refreshing.then(refresh)]);
  }

  #notifyOfMail(): void {
    if (this.termination) return;
    for (const agent of this.#agents.values())
      if (agent.hasMail) this.#callListener(() => this.#options.onMail?.(agent));
  }

  #notifyOfAwaited(): void {
    this.#callListener(() => this.#options.onAwaited?.(this.awaited));
  }

  #notice(text: string): void {
    this.#callListener(() => (this.#options.onNotice ?? console.error)(text));
  }

  /** A listener that throws must not pass for an outage, nor stop the deliveries. */
  #callListener(listener: () => void): void {
    try {
      if (!this.#closing) listener();
    } catch (error) {
      process.emitWarning(error as Error);
    }
  }
}

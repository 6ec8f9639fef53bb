import { existsSync } from 'node:fs';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import type { Home } from '../../../libs/shared/platform/home/home.ts';
import type { Logger } from '../../../libs/shared/platform/logging/logger.ts';
import { pause } from '../../../libs/shared/platform/time/repeat.ts';
import { OWN_GUARD } from '../processes/guard.ts';
import { Ledger, LedgerInUse } from '../processes/ledger.ts';
import { recover } from '../processes/recover.ts';
import { unavailable } from '../sandbox/bubblewrap.ts';
import { ANSWER_MS, answerOn, connectToKeeper, type KeeperConnection, spawnKeeper } from './connect.ts';
import type { DurableWatch } from './durable-watch.ts';
import { EndingFiles } from './ending-files.ts';
import { keeperFolder } from './folder.ts';
import { type KeptWatch, PROTOCOL, type Start } from './protocol.ts';
import { markStore, refuseOtherStore } from './store-mark.ts';

const RETRY_MS = 100;
const OLD_KEEPER =
  "The keeper of durable watches is older than the service, and cannot apply a host's sandbox. " +
  'Leave "durable" out, or end the keeper and its watches with `wakeful down --force`.';

interface Attachment {
  channel: KeeperConnection['channel'];
  watches: Map<string, DurableWatch>;
  knowsHostSandbox: boolean;
}

/** A watcher's link to its machine's keeper, which it starts when a durable watch first needs one. */
export class KeeperLink {
  readonly endings: EndingFiles;
  readonly #home: Home;
  readonly #machine: string;
  readonly #log: Logger;
  /** The keeper that ran before this watcher began. */
  #found: KeeperConnection | undefined;
  #attachment: Attachment | undefined;
  /** Starting a keeper, and cleaning up after one, take turns. */
  #turn: Promise<unknown> = Promise.resolve();
  #graceMs = 0;
  #isClosed = false;

  private constructor(home: Home, machine: string, log: Logger) {
    this.#home = home;
    this.#machine = machine;
    this.#log = log;
    this.endings = new EndingFiles(keeperFolder(home, machine).endings, log);
  }

  /** Needs no Redis, so that a dead keeper's leftovers are ended even where the service then fails to start. */
  static async open(home: Home, machine: string, log: Logger): Promise<KeeperLink> {
    const link = new KeeperLink(home, machine, log);
    link.#found = await link.#findKeeper();

    const { protocol = PROTOCOL, pid, running = [] } = link.#found?.hello ?? {};
    try {
      if (protocol > PROTOCOL) {
        throw new Failure(
          `A newer Wakeful keeps durable watches here (pid ${pid}). Run that version, or end them with: wakeful down --force`,
        );
      }
      if (running.length > 0) refuseOtherStore(keeperFolder(home, machine));
      return link;
    } catch (error) {
      link.close();
      throw error;
    }
  }

  /** The key under which the output of the watches that it found was sealed. */
  get keptKey(): Buffer | undefined {
    const key = this.#found?.hello.key;
    return key === undefined ? undefined : Buffer.from(key, 'base64');
  }

  /** Has each watch of the keeper that it found held. Their news waits until the function that it gives is called. */
  async attach(graceMs: number, hold: (watch: KeptWatch) => DurableWatch): Promise<() => Promise<void>> {
    this.#graceMs = graceMs;
    const kept = this.#found && (await this.#attachTo(this.#found));
    const attachment = this.#attachment;
    if (this.#found && !kept) await this.#endLeftovers();
    const held = (kept ?? []).map((one) => ({ ...one, watch: bind(attachment as Attachment, hold(one)) }));

    return async () => {
      this.endings.removeAllBut((id) => held.some((one) => one.id === id));
      for (const { watch, news, awaiting } of held) {
        for (const item of news) void watch.hear(item);
        watch.awaiting = awaiting;
      }
      if (attachment) void this.#listen(attachment);
      await Promise.all(held.map(({ watch }) => watch.outbox.written));
    };
  }

  /** Hands a command to the keeper. If this throws, no keeper was given it. */
  start(watch: DurableWatch, start: Start): Promise<void> {
    return this.#inTurn(async () => {
      const attachment = this.#attachment ?? (await this.#startKeeper());
      if (this.#isClosed) throw new Failure('the watcher is stopping');
      if (start.plan.shell.sandbox?.host && !attachment.knowsHostSandbox) throw unavailable(OLD_KEEPER);

      attachment.channel.send({ type: 'start', ...start });
      bind(attachment, watch);
    });
  }

  /** The commands run on. A keeper that is released exits once it has none. */
  close({ release = false } = {}): void {
    this.#isClosed = true;
    if (release) this.#attachment?.channel.send({ type: 'release' });
    for (const connection of [this.#attachment, this.#found]) connection?.channel.close();
  }

  /** A keeper that the last watcher had only just started holds its ledger, and does not listen yet. */
  async #findKeeper(): Promise<KeeperConnection | undefined> {
    for (const until = performance.now() + ANSWER_MS; ; await pause(RETRY_MS)) {
      const found = await connectToKeeper(this.#home, this.#machine);
      try {
        if (!found) await this.#endLeftovers();
        return found;
      } catch (error) {
        if (!(error instanceof LedgerInUse) || performance.now() > until) throw error;
      }
    }
  }

  async #startKeeper(): Promise<Attachment> {
    await this.#attachTo(await spawnKeeper(this.#home, this.#machine));
    const attachment = this.#attachment;
    if (!attachment) throw new Failure('the keeper of durable watches exited as it started');

    if (this.#isClosed) this.close({ release: true });
    void this.#listen(attachment);
    return attachment;
  }

  /** Undefined if the keeper has exited. */
  async #attachTo({ channel, hello }: KeeperConnection): Promise<KeptWatch[] | undefined> {
    markStore(keeperFolder(this.#home, this.#machine));
    channel.send({ type: 'attach', graceMs: this.#graceMs, guard: OWN_GUARD });
    const answer = await answerOn(channel);
    if (answer?.type !== 'attached') return undefined;

    this.#attachment = { channel, watches: new Map(), knowsHostSandbox: hello.knowsHostSandbox === true };
    return answer.watches;
  }

  async #listen({ channel, watches }: Attachment): Promise<void> {
    for await (const message of channel.messages) {
      if ('id' in message && !this.#isClosed) void watches.get(message.id)?.hear(message);
    }
    if (this.#isClosed) return;

    this.#attachment = undefined;
    if (watches.size > 0) this.#log.warn({ watches: watches.size }, 'The keeper has gone; its watches are interrupted');
    await this.#inTurn(() => this.#endLeftovers()).catch((error: unknown) =>
      this.#log.error({ err: error }, "Could not read the keeper's ledger"),
    );
    await Promise.all([...watches.values()].map((watch) => watch.lose(this.endings.read(watch.id))));
  }

  /** A keeper's guard ends its commands when it dies, but may have died with it, or still be at work. */
  async #endLeftovers(): Promise<void> {
    const { ledger: folder } = keeperFolder(this.#home, this.#machine);
    if (!existsSync(folder)) return;

    const ledger = await Ledger.open(folder);
    await recover(ledger, this.#log).finally(() => ledger.close());
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => undefined);
    return result;
  }
}

function bind({ channel, watches }: Attachment, watch: DurableWatch): DurableWatch {
  watches.set(watch.id, watch);
  watch.bind(
    (message) => channel.send(message),
    () => watches.delete(watch.id),
  );
  return watch;
}

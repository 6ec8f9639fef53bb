import type { WatchLimits } from '../../../libs/shared/config/config-schema.ts';
import { Redactor } from '../../../libs/shared/redaction/redactor.ts';
import type { Ending, Policy } from '../../../libs/shared/store/records.ts';
import type { Settlement } from '../../../libs/shared/store/signals.ts';
import type { Report } from '../../../libs/shared/store/watches.ts';
import { Batcher } from '../batching/batcher.ts';
import { readPaced } from '../output/paced-reader.ts';
import { RateLimit } from '../output/rate-limit.ts';
import { readEvents } from '../output/read-events.ts';
import { StderrTail } from '../output/stderr-tail.ts';
import type { Shell } from '../processes/spawn-shell.ts';
import { type Fate, supervise } from '../processes/supervise.ts';
import { exited, INTERRUPTED, rateLimited, timedOut } from './endings.ts';
import { Outbox, type OutboxOptions } from './outbox.ts';

export interface WatchOptions extends Omit<OutboxOptions, 'onRefused'> {
  policy: Policy;
  /** Its accounts have changed. */
  onChange(): void;
}

/** One watch on its machine: carries a shell's output through the batcher to the outbox, until it ends. */
export class RunningWatch {
  readonly #limits: WatchLimits;
  readonly #runtimeMs: number;
  readonly #expiresAt: number;
  readonly #onChange: () => void;
  readonly #batcher: Batcher;
  readonly #outbox: Outbox;

  /** Its reason is the ending. */
  readonly #stop = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Number.POSITIVE_INFINITY;

  constructor(options: WatchOptions) {
    this.#limits = options.backend.config.monitors;
    this.#runtimeMs = options.policy.runtimeMs;
    this.#expiresAt = Date.now() + this.#runtimeMs;
    this.#onChange = options.onChange;
    this.#batcher = new Batcher({ ...this.#limits, ...options.policy });
    this.#outbox = new Outbox({ ...options, onRefused: () => this.stop(INTERRUPTED) });
  }

  /** The batch whose outcome is awaited, once Redis is known to have it. */
  get awaiting(): number | undefined {
    return this.#outbox.isEmpty ? this.#batcher.awaiting : undefined;
  }

  /** Undefined while a push is under way: Redis would take the lines in it for lost. */
  report(): Report | undefined {
    return this.#outbox.isEmpty ? this.#outbox.report(this.#batcher.accounts) : undefined;
  }

  /** The first call decides the ending. */
  stop(ending: Ending): void {
    this.#stop.abort(ending);
  }

  /** Timers stand still while a computer sleeps, and the deadline does not. */
  checkDeadline(): void {
    if (Date.now() > this.#expiresAt) this.stop(timedOut(this.#runtimeMs));
  }

  settle(settlement: Settlement): void {
    this.#batcher.settle(settlement, performance.now());
    this.#advance();
  }

  /** Resolves once the processes have ended and the terminal batch is pushed. */
  async run(shell: Shell, knownSecrets: string[], onEnded: (fate: Fate, ending: Ending) => void): Promise<void> {
    const output = this.#read(shell, knownSecrets);
    const deadline = setTimeout(() => this.stop(timedOut(this.#runtimeMs)), this.#expiresAt - Date.now());
    if (!this.#stop.signal.aborted) shell.begin();
    this.#outbox.confirmStart();

    const fate = await supervise(shell, this.#stop.signal);
    clearTimeout(deadline);
    const cause: Ending = fate.stopped ? this.#stop.signal.reason : exited(fate);
    const ending = { ...cause, exitCode: fate.exitCode, signal: fate.signal };
    onEnded(fate, ending);

    const stderrTail = await output.finish();
    clearTimeout(this.#timer);
    await this.#outbox.push(this.#batcher.finish(), this.#batcher.accounts, { ending, stderrTail });
  }

  #read(shell: Shell, knownSecrets: string[]): { finish(): Promise<string> } {
    const { maxLineBytes, maxBatchBytes, rateLimit } = this.#limits;
    const rate = new RateLimit(rateLimit, performance.now());
    const stderr = new StderrTail();

    let readAt = 0;
    let lines = 0;
    // A line must fit in a batch, or it would push itself out.
    const stdout = readEvents(Math.min(maxLineBytes, maxBatchBytes), new Redactor(knownSecrets), (event) => {
      this.#batcher.add(event, readAt);
      lines++;
    });

    const readers = [
      readPaced(shell.stdout, (chunk) => {
        readAt = performance.now();
        lines = 0;
        stdout.write(chunk);
        if (rate.count(readAt, lines, chunk.length)) this.stop(rateLimited(rateLimit));
        if (lines > 0) this.#advance();
      }),
      readPaced(shell.stderr, (chunk) => {
        stderr.write(chunk);
        if (rate.count(performance.now(), 0, chunk.length)) this.stop(rateLimited(rateLimit));
      }),
    ];

    return {
      async finish() {
        await Promise.all(readers.map((reader) => reader.drain()));
        stdout.end();
        return stderr.read(new Redactor(knownSecrets));
      },
    };
  }

  /** Pushes a batch if one is due, and sets the one timer for the next. An idle watch has none. */
  #advance(): void {
    const now = performance.now();
    const batch = this.#batcher.next(now);
    if (batch) void this.#outbox.push(batch, this.#batcher.accounts);
    else this.#onChange();

    const { dueAt } = this.#batcher;
    if (dueAt === this.#timerAt) return;

    clearTimeout(this.#timer);
    this.#timerAt = dueAt;
    if (dueAt === Number.POSITIVE_INFINITY) return;

    this.#timer = setTimeout(
      () => {
        this.#timerAt = Number.POSITIVE_INFINITY;
        this.#advance();
      },
      Math.ceil(dueAt - now),
    );
  }
}

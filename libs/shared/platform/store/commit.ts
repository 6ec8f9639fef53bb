import { setImmediate as setImmediateAsync } from 'node:timers/promises';
import { Pace } from '../time/pace.ts';
import { type ClockReading, StoreClock } from './clock.ts';
import { key } from './keys.ts';
import type { Command, Link } from './link.ts';

export const CLOCK = key('clock');
const ORDER = key('order');

// Redis serves nobody else while a script runs.
const MAX_GROUP = 100;
const LONG_VALUE_CHARS = 512;

/** A read that must still give the reply with this digest, or a number below this one. */
export type Check = { read: Command } & ({ digest: string } | { below: number });

/** A transaction, as commit.lua takes it. */
export interface Commit {
  checks: Check[];
  writes: Command[];
  signals: [channel: string, message: string][];
  /** The clock's skew, if the writes depend on the time. */
  skewMs?: number;
  /** It may be written only before this wall time. */
  before?: number;
  /** A Redis that is out of memory refuses it. */
  isNewWork?: boolean;
  /** It need not reach the disk. */
  isHeartbeat?: boolean;
}

/** The present text of each record that has changed, or false for one that is gone. */
export type Stale = Record<string, string | false>;

type Result = true | { stale: Stale } | { error: string };

interface Reply {
  clock: ClockReading;
  refusal?: string;
  results: Result[];
}

interface Waiting {
  commit: Commit;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** Runs commit.lua. The transactions of one turn of the event loop share a call, and succeed or fail each by itself. */
export class Committer {
  readonly clock = new StoreClock();
  readonly pace = new Pace();
  readonly #link: Link;
  #waiting: Waiting[] = [];
  #nextTick: { roles: string[]; reply: Promise<Reply> } | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  /** Undefined if it was written. */
  async commit(commit: Commit): Promise<Stale | undefined> {
    const result = await new Promise<Result>((resolve, reject) => {
      if (this.#waiting.push({ commit, resolve, reject }) === 1) setImmediate(() => this.#flush());
    });

    if (!commit.isHeartbeat && commit.writes.some(([command]) => command !== 'RENEW')) this.pace.noteActivity();
    if (result === true) return undefined;
    return 'stale' in result ? result.stale : this.#link.fail(result.error);
  }

  /** Advances the clock, and shows that a worker of this role is alive. It throws while Redis refuses writes. */
  async tick(role = ''): Promise<void> {
    // The roles of one process sweep together, and share a call.
    this.#nextTick ??= { roles: [], reply: setImmediateAsync().then(() => this.#sendTick()) };
    this.#nextTick.roles.push(role);

    const { refusal } = await this.#nextTick.reply;
    if (refusal) this.#link.fail(refusal);
  }

  #sendTick(): Promise<Reply> {
    const roles = this.#nextTick?.roles ?? [];
    this.#nextTick = undefined;
    return this.#run(roles.join(' '), []);
  }

  #flush(): void {
    while (this.#waiting.length > 0) {
      const group = this.#waiting.splice(0, MAX_GROUP);
      const commits = group.map(({ commit }) => commit);

      this.#run('', commits).then(
        ({ results }) => {
          for (const [index, { resolve }] of group.entries()) resolve(results[index] as Result);
        },
        (error: unknown) => {
          for (const { reject } of group) reject(error);
        },
      );
    }
  }

  async #run(roles: string, commits: Commit[]): Promise<Reply> {
    const sentAt = performance.now();
    const reply: Reply = JSON.parse(await this.#link.runScript('commit', CLOCK, ORDER, roles, ...argumentsOf(commits)));
    this.clock.update(reply.clock, sentAt, performance.now());
    return reply;
  }
}

/** A long value, such as a batch, goes beside the JSON, so that neither side has to scan it for escapes. */
function argumentsOf(commits: Commit[]): string[] {
  const values: string[] = [];
  const shorten = (write: Command): unknown[] => {
    const [command, key, value, ...options] = write;
    const isLong = command === 'SET' && typeof value === 'string' && value.length > LONG_VALUE_CHARS;
    return isLong ? [command, key, { value: values.push(value) }, ...options] : write;
  };

  const json = JSON.stringify(commits.map((commit) => ({ ...commit, writes: commit.writes.map(shorten) })));
  return [json, ...values];
}

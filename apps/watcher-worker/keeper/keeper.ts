import type { Socket } from 'node:net';
import { pollUntil } from '../../../libs/shared/platform/time/repeat.ts';
import type { Ending } from '../../../libs/shared/watches/watch-record.ts';
import { WATCH_ENDED } from '../../../libs/shared/watches/watcher-questions.ts';
import { abandoned } from '../watches/endings.ts';
import { Channel } from './channel.ts';
import { KeptCommand, type Surroundings } from './kept-command.ts';
import { type FromKeeper, PROTOCOL, type Start, type ToKeeper } from './protocol.ts';

// Whoever started the keeper attaches at once, or has died.
const FIRST_ATTACH_MS = 30_000;
const END_COMMANDS_MS = 15_000;
const STORE_ENDINGS_MS = 3_000;

type Connection = Channel<ToKeeper, FromKeeper>;

/** The keeper's commands and connections, and the decision of when it is no longer needed. */
export class Keeper {
  readonly #around: Surroundings;
  readonly #commands = new Map<string, KeptCommand>();
  readonly #connections = new Set<Connection>();
  #watcher: Connection | undefined;
  #key: string | undefined;
  #graceMs = FIRST_ATTACH_MS;
  /** On a clock that stands still while the computer sleeps, when no service could come back. */
  #aloneSince = performance.now();
  #isReleased = false;
  /** Set once it is ending all of its commands. */
  #ending: Ending | undefined;

  constructor(around: Omit<Surroundings, 'send'>) {
    this.#around = { ...around, send: (news) => this.#watcher?.send(news) };
  }

  /** Nothing runs or waits to be told, and nobody is connected. */
  get isUnneeded(): boolean {
    return this.#isReleased && this.#commands.size === 0 && this.#connections.size === 0;
  }

  /** The ending for its commands, once no watcher has come within the grace. */
  get graceEnding(): Ending | undefined {
    const isOver = !this.#watcher && performance.now() - this.#aloneSince >= this.#graceMs;
    return isOver ? abandoned(this.#graceMs) : undefined;
  }

  async serve(socket: Socket): Promise<void> {
    const connection: Connection = new Channel(socket);
    const running = [...this.#commands.values()].flatMap(({ name, hasEnded }) => (hasEnded ? [] : [name]));
    this.#connections.add(connection);
    const graceLeftMs = this.#graceMs - (this.#watcher ? 0 : performance.now() - this.#aloneSince);
    const standing = { running, released: this.#isReleased, graceLeftMs, knowsHostSandbox: true } as const;
    connection.send({ type: 'hello', protocol: PROTOCOL, pid: process.pid, key: this.#key, ...standing });

    for await (const message of connection.messages) this.#hear(connection, message);

    this.#connections.delete(connection);
    if (connection !== this.#watcher) return;
    this.#watcher = undefined;
    this.#aloneSince = performance.now();
  }

  /** Checks deadlines, which pass while the computer sleeps, and reports the counts that have changed. */
  keepUp(): void {
    for (const command of this.#commands.values()) {
      command.watch.checkDeadline();
      if (!this.#watcher?.isBackedUp) command.report();
    }
  }

  /** Ends every command, and gives a watcher a moment to store the endings. */
  async endAll(ending: Ending): Promise<void> {
    this.#ending = ending;
    for (const { watch } of this.#commands.values()) watch.stop(ending);

    await pollUntil(END_COMMANDS_MS, () => [...this.#commands.values()].every(({ hasEnded }) => hasEnded));
    await pollUntil(STORE_ENDINGS_MS, () => !this.#watcher || this.#commands.size === 0);
  }

  #hear(connection: Connection, message: ToKeeper): void {
    if (message.type === 'attach') this.#attach(connection, message.graceMs);
    if (connection !== this.#watcher) return;

    if (message.type === 'attach' && message.guard) this.#around.processes.replaceGuardFrom(message.guard);
    if (message.type === 'release') this.#isReleased = true;
    if (message.type === 'start') this.#start(message);
    if (message.type === 'stop') this.#commands.get(message.id)?.watch.stop(message.ending);
    if (message.type === 'settled') this.#commands.get(message.id)?.watch.settle(message.settlement);
    if (message.type === 'request') void this.#answer(connection, message);
    if (message.type === 'stored') this.#commands.get(message.id)?.stored(message.batch);
  }

  /** On the connection that asked, since the next watcher numbers its requests anew. */
  async #answer(
    connection: Connection,
    { id, number, request }: Extract<ToKeeper, { type: 'request' }>,
  ): Promise<void> {
    const answer = (await this.#commands.get(id)?.watch.answer(request)) ?? { refusal: WATCH_ENDED };
    connection.send({ type: 'answer', id, number, answer });
  }

  /** What an earlier watcher sent before it died, and has not been read, is ignored from here on. */
  #attach(connection: Connection, graceMs: number): void {
    this.#watcher = connection;
    this.#graceMs = graceMs;
    this.#isReleased = false;
    connection.send({ type: 'attached', watches: [...this.#commands.values()].map(({ standing }) => standing) });
  }

  #start(start: Start): void {
    if (this.#commands.has(start.id)) return;

    const command = new KeptCommand(start, this.#around);
    this.#key = start.key;
    this.#commands.set(start.id, command);
    if (this.#ending) command.watch.stop(this.#ending);
    void command.run(start).finally(() => this.#commands.delete(start.id));
  }
}

import { appendFileSync } from 'node:fs';
import { printable } from '../core/dialogs.ts';
import { pause } from '../core/waiting.ts';

// `codex exec` shows nothing that a hook says, and exits 0 whatever a hook answers. But it exits 1 on SIGINT.

const EXIT_WAIT_MS = 10_000;

/** A run of `codex exec`. */
export class OneShot {
  readonly #codexPid = process.ppid;
  #failing: Promise<unknown> | undefined;

  /** Writes beside Codex's own messages. Only Linux can name another process's stderr. */
  tell(text: string): void {
    try {
      appendFileSync(
        process.platform === 'linux' ? `/proc/${this.#codexPid}/fd/2` : '/dev/tty',
        `${printable(text)}\n`,
      );
    } catch (error) {
      process.emitWarning(`${text} (${(error as Error).message})`);
    }
  }

  /** Ends the run as a failure. A hook must await this: its answer could else end the run first, as a success. */
  async fail(reason: string): Promise<void> {
    // Once Codex has gone, this process has another parent.
    if (!this.#failing && process.ppid === this.#codexPid) {
      this.tell(reason);
      process.kill(this.#codexPid, 'SIGINT');
    }
    this.#failing ??= pause(EXIT_WAIT_MS);
    await this.#failing;
  }
}

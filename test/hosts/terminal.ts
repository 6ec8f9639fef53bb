import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';

/** A host whose program runs as its terminal UI, in a tmux server of its own. */
export const inTerminal = (Host) =>
  class extends Host {
    #tmux(args, env) {
      const { folder, work } = this.place;
      const options = { cwd: work, env: { ...this.place.env, LANG: 'C.UTF-8', ...env }, encoding: 'utf8' };
      return execFileSync('tmux', ['-S', join(folder, 'tmux'), '-f', '/dev/null', ...args], options);
    }

    launch(command, env) {
      // The pane stays, to show what the program prints as it quits.
      this.#tmux(['new-session', '-d', '-x', '120', '-y', '90', 'sh', '-c', '"$@"; exec cat', 'sh', ...command], env);
      this.place.defer(() => this.#tmux(['kill-server']));
    }

    get shown() {
      return this.#tmux(['capture-pane', '-p', '-J']);
    }

    untilShown(text) {
      return expect.poll(() => this.shown, { timeout: 45_000, interval: 100 }).toContain(text);
    }

    press(...keys) {
      this.#tmux(['send-keys', ...keys]);
    }

    async type(text) {
      const times = () => this.shown.split(text).length;
      const before = times();
      this.enter(text);
      await expect.poll(times, { interval: 100 }).toBeGreaterThan(before);
      this.press('Enter');
    }

    enter(text) {
      this.press('-l', text);
    }
  };

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Duplex, Readable, Writable } from 'node:stream';
import { isShortage } from '../../../libs/shared/platform/errors/shortage.ts';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { installAdvice } from '../../../libs/shared/platform/system/install-advice.ts';
import { within } from '../../../libs/shared/platform/time/repeat.ts';
import { COLUMNS, ROWS } from '../output/screen/size.ts';
import { systemPath } from './environment.ts';
import { Keyboard } from './keyboard.ts';
import { Refusal } from './refusal.ts';

// Node cannot make a pseudo-terminal, and `script` can. But it would move the command to a session of its own, where
// nothing follows it. So `script` only holds a terminal open and copies from it, and the command is given the other end.
// It leaves when descriptor 3 closes, and so also when the watcher dies.
// Typed characters edit nothing. If the command turns the signal keys back on, their signals go to the holder.
const MODES = `-opost -echo -isig -ixon -iexten erase undef kill undef cols ${COLUMNS} rows ${ROWS}`;
const HOLD = `trap '' INT QUIT TSTP; stty ${MODES} && tty >&3 && read -r _ <&3`;
// The `script` of macOS takes a command as its last arguments, and refuses a stdin that is a socket, as Node's pipes are.
// `cat` gives it a real pipe. The holder leads a group of its own, so `kill 0` ends just that `cat` and its shell.
const ON_MACOS = 'cat | { script -q /dev/null /bin/sh -c "$1"; kill 0; }';
const FLUSH_MS = 2_000;

/** Nobody is there to page, and a program that heeds `dumb` prints lines that need not wait to settle. */
export const TERMINAL_VARIABLES = { TERM: 'dumb', PAGER: 'cat', GIT_PAGER: 'cat' };

export interface Terminal {
  /** For the command's stdout. The caller closes it. */
  fd: number;
  /** What is printed on it, unless that is copied to a descriptor. */
  output: Readable | null;
  /** What is written here is typed on it. */
  keyboard: Writable;
  /** Waits a moment for all that was printed to be copied. With a slow reader, the copying goes on after that. */
  hangUp(): Promise<void>;
  close(): void;
}

/** Opens a terminal whose output is copied to this descriptor, or to a stream. */
export async function openTerminal(output: number | 'pipe', platform: NodeJS.Platform): Promise<Terminal> {
  const [program, args] =
    platform === 'darwin'
      ? ['/bin/sh', ['-c', ON_MACOS, 'sh', HOLD]]
      : ['script', ['--quiet', '--flush', '--command', HOLD, '/dev/null']];
  const holder = spawn(program, args, {
    cwd: '/',
    env: { PATH: systemPath(), SHELL: '/bin/sh' },
    detached: true,
    stdio: ['pipe', output, 'ignore', 'pipe'],
  });
  await once(holder, 'spawn').catch((error: unknown) => {
    throw isShortage(error) ? error : unavailable(errorMessage(error), platform);
  });

  const exited = once(holder, 'exit');
  // It fails only if the holder has gone.
  const line = holder.stdio[3] as Duplex;
  line.on('error', () => line.destroy());
  const hangUp = async (): Promise<void> => {
    line.destroy();
    await within(FLUSH_MS, exited);
  };
  const close = (): void => {
    line.destroy();
    holder.kill('SIGKILL');
  };

  try {
    for await (const path of createInterface(line)) {
      return {
        fd: openSync(path, constants.O_RDWR | constants.O_NOCTTY),
        output: holder.stdout,
        keyboard: new Keyboard(holder.stdin as Writable),
        hangUp,
        close,
      };
    }
    throw unavailable('script made no terminal', platform);
  } catch (error) {
    close();
    throw error;
  }
}

function unavailable(cause: string, platform: NodeJS.Platform): Refusal {
  const message =
    platform === 'darwin'
      ? `"pty" needs /usr/bin/script (${cause}). Leave "pty" out.`
      : `"pty" needs the program "script" of util-linux (${cause}). ${installAdvice('script')}, or leave "pty" out.`;
  return new Refusal('monitor_spawn_failed', message);
}

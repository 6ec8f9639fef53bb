import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

const SOCKET_SCHEME = 'unix://';
const ONE_SHOT_COMMANDS = ['exec', 'e', 'review'];
// The word after one of these is its value, and no command.
const TAKES_VALUE = /^(?:-[cimpsCa]|--(?:config|enable|disable|model|profile|sandbox|cd|add-dir|ask-for-approval))$/;

/** How the Codex that runs this plugin was started. */
export interface Launch {
  /** Where it takes requests, if it is a daemon. Nothing else can start a turn from outside. */
  socket: string | undefined;
  /** `codex exec`, which ends with its first turn. */
  isOneShot: boolean;
}

export function codexHome(): string {
  return resolve(process.env.CODEX_HOME || join(homedir(), '.codex'));
}

export function readLaunch([, ...args]: string[]): Launch {
  const command = args.find((arg, index) => !arg.startsWith('-') && !TAKES_VALUE.test(args[index - 1] ?? ''));
  const address = args.map((arg) => arg.replace(/^--listen=/, '')).find((arg) => arg.startsWith(SOCKET_SCHEME));
  const usual = join(codexHome(), 'app-server-control/app-server-control.sock');

  return {
    socket: command === 'app-server' && address ? address.slice(SOCKET_SCHEME.length) || usual : undefined,
    isOneShot: ONE_SHOT_COMMANDS.includes(command ?? ''),
  };
}

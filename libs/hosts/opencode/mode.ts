import { isMainThread } from 'node:worker_threads';

/** Only a `terminal` is known to have a person at it. A `one-shot` exits at the end of its first turn. */
export type Mode = 'terminal' | 'server' | 'one-shot';

/** opencode does not tell a plugin how it was started. Its terminal UI runs the sessions in a worker thread. */
export function findMode(args: string[] = process.argv.slice(2), isWorker: boolean = !isMainThread): Mode {
  if (isWorker) return 'terminal';

  // A prompt may hold any word, but it follows its command.
  const command = args.find((arg) => /^(?:run|github|debug|serve|web|acp|--mini)$/.test(arg));
  return /^(?:serve|web|acp|--mini)$/.test(command ?? '') ? 'server' : 'one-shot';
}

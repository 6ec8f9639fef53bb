import { setImmediate } from 'node:timers/promises';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const cleanUps = new Set<() => Promise<void>>();
let isListening = false;

/** A signal ends `opencode serve` and `opencode run` with no word to their plugins. Gives what undoes this. */
export function beforeStopSignal(cleanUp: () => Promise<void>): () => void {
  if (!isListening) for (const signal of SIGNALS) process.on(signal, stop);
  isListening = true;
  cleanUps.add(cleanUp);
  return () => void cleanUps.delete(cleanUp);
}

async function stop(signal: NodeJS.Signals): Promise<void> {
  // opencode's own listener ends the process only if it is the last one. So a second signal ends it at once.
  await setImmediate();
  for (const one of SIGNALS) process.off(one, stop);

  await Promise.allSettled([...cleanUps].map((cleanUp) => cleanUp()));
  process.kill(process.pid, signal);
}

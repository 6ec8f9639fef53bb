const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const cleanUps = new Set<() => Promise<void>>();
let isListening = false;

/** A signal ends `opencode serve` and `opencode run` with no word to their plugins. Gives what undoes this. */
export function beforeStopSignal(cleanUp: () => Promise<void>): () => void {
  if (!isListening) for (const signal of SIGNALS) listen(signal);
  isListening = true;
  cleanUps.add(cleanUp);
  return () => void cleanUps.delete(cleanUp);
}

/** Ours runs first and only once, so other listeners act as they would without it. A second signal ends it at once. */
function listen(signal: NodeJS.Signals): void {
  process.prependOnceListener(signal, async () => {
    if (process.listenerCount(signal) > 0) return void setImmediate(() => listen(signal));

    await Promise.allSettled([...cleanUps].map((cleanUp) => cleanUp()));
    process.kill(process.pid, signal);
  });
}

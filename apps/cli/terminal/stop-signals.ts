const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** A second signal does not force an exit: under `npm start`, one Ctrl-C arrives twice. */
export function onStopSignal(handle: (signal: NodeJS.Signals) => void): void {
  for (const signal of STOP_SIGNALS) process.on(signal, handle);
}

/** For a server on stdio, whose client leaves by a signal, by closing the pipe, or by dying. */
export function closeWithClient(close: () => Promise<void>): void {
  const left = new Promise((resolve) => {
    onStopSignal(resolve);
    process.stdin.on('end', resolve).on('close', resolve);
  });
  void left.then(close).finally(() => process.exit());
}

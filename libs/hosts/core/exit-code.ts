// As `wakeful outcome` has them.
const EXIT_CODES = { held: 3, terminated: 4 };

/** For a headless run. The host sets its own code last: 0, or 1 after an abort. That of a signal is left. */
export function exitAs(outcome: keyof typeof EXIT_CODES): void {
  process.once('exit', (code) => {
    if (code <= 1) process.exitCode = EXIT_CODES[outcome];
  });
}

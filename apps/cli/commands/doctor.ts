import { examine } from '../doctor/examine.ts';
import { readSituation } from '../doctor/situation.ts';
import { type Cell, type Format, printTables, table } from '../terminal/print.ts';

const STYLES = { ok: 'green', note: 'yellow', fault: 'red' } as const;

export async function doctor(flags: Format & { config?: string }): Promise<void> {
  const findings = await examine(readSituation(flags.config));
  const faults = findings.filter(({ state }) => state === 'fault').length;

  const rows = findings.flatMap(({ check, state, text, fix }): Cell[][] => [
    [{ text: state, style: STYLES[state] }, check, text],
    ...(fix ? [['', '', { text: `$ ${fix}`, style: state === 'fault' ? 'bold' : 'dim' } satisfies Cell]] : []),
  ]);
  const verdict =
    faults === 0 ? 'No fault was found.' : `${faults} ${faults === 1 ? 'fault was' : 'faults were'} found.`;
  printTables(flags, { ok: faults === 0, findings }, `${table(rows)}\n\n${verdict}`);

  if (faults > 0) process.exitCode = 1;
  // A check that ran out of time may still hold the process open.
  process.stdout.write('', () => setImmediate(() => process.exit()));
}

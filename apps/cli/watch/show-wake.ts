import { constants } from 'node:os';
import { type Delivery, describeEnding, type Wake } from '../../../libs/client/index.ts';
import { visibleText } from '../../../libs/shared/platform/text/escapes.ts';
import { type Format, print, printToStderr } from '../terminal/print.ts';

// The exit code of timeout(1).
const TIMED_OUT = 124;

export type Ending = Pick<Wake, 'state' | 'exitCode' | 'signal' | 'error'>;

export function showWake(format: Format, delivery: Extract<Delivery, { kind: 'wake' }>): void {
  const { seq, events, notices, droppedSinceLastWake: dropped, terminal, stderrTail, countsIncomplete } = delivery.body;
  const gap = countsIncomplete ? 'an unknown number of lines lost' : `${dropped} dropped`;
  const noticeLines = notices.map(({ code, message }) => `(${code}: ${message.split('\n', 1)[0]})`);
  const lines = [...(dropped > 0 || countsIncomplete ? [`(${gap})`] : []), ...events, ...noticeLines];

  if (format.json || lines.length > 0) print(format, delivery, lines.map((line) => `[wake ${seq}] ${line}`).join('\n'));
  if (format.json) return;

  const { screen, unfinished } = delivery.body;
  if (screen) printToStderr(screen.replace(/^/gm, '[screen] '));
  if (stderrTail) printToStderr(stderrTail.replace(/^/gm, '[stderr] '));
  if (unfinished && !(terminal && isShown(unfinished, delivery.body))) printToStderr(`[unfinished] ${unfinished}`);
  if (terminal) print(format, undefined, `[${delivery.body.state}] ${describeEnding(delivery.body)}`);
}

/** As a command ends, its unfinished line becomes a line like any other. */
function isShown(line: string, { events, screen, stderrTail }: Wake): boolean {
  return [events.at(-1), screen, stderrTail].some((text = '') => visibleText(text).includes(visibleText(line).trim()));
}

/** The command's own code, as a shell would give it. A watch that was cut short never gives 0. */
export function exitCodeFor({ state, exitCode, signal }: Ending): number {
  if (state === 'matched' || state === 'source_ended') return 0;
  if (state === 'timed_out') return TIMED_OUT;
  if (state !== 'exited') return 1;
  return signal ? codeForSignal(signal) : (exitCode ?? 1);
}

/** A real-time signal is named by its number, as in SIG35. */
export function codeForSignal(signal: string): number {
  return 128 + (constants.signals[signal as NodeJS.Signals] ?? Number(/^SIG(\d+)$/.exec(signal)?.[1] ?? 0));
}

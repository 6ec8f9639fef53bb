import { HostClient, type Output, type OutputQuery } from '../../../libs/client/index.ts';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { findHome } from '../../../libs/shared/platform/home/home.ts';
import { visibleText } from '../../../libs/shared/platform/text/escapes.ts';
import { access, findTarget, ownToken } from '../service/locate.ts';
import { withService } from '../service/with-operator.ts';
import { type Format, printToStderr } from '../terminal/print.ts';

const TIMEOUT_MS = 20_000;

export interface OutputFlags extends Format {
  match?: string;
  tail?: string;
}

type Read = (query: OutputQuery) => Promise<Output>;

/** Prints page by page, so that the whole output is never in memory. */
export async function printOutput(id: string, { match, tail, json }: OutputFlags): Promise<void> {
  if (tail !== undefined && !/^[1-9]\d{0,14}$/.test(tail)) {
    throw new Failure(`--tail takes a number of lines, such as 50, and was given "${tail}".`);
  }

  await withService(async () => {
    const home = findHome();
    const client = new HostClient({
      ...access(await findTarget(home), () => ownToken(home, 'host')),
      timeoutMs: TIMEOUT_MS,
    });
    const read: Read = (query) => client.readOutput(id, { match, ...query });
    const first = await read({ tail: tail === undefined ? undefined : Number(tail) });

    await (json ? printJson : printText)(first, linesFrom(first, read));
  });
}

/** It ends where the output ended at the first answer, or it would follow a busy watch for ever. */
async function* linesFrom(first: Output, read: Read): AsyncGenerator<Output['lines']> {
  if (first.earlier === undefined) yield first.lines;

  for (let from = first.earlier ?? first.next; from !== undefined && from <= first.total; ) {
    const page = await read({ from });
    yield page.lines.filter(({ n }) => n <= first.total);
    from = page.next;
  }
}

async function printText(
  { total, notKept, gaps = [], note, unfinished }: Output,
  pages: AsyncIterable<Output['lines']>,
): Promise<void> {
  for await (const lines of pages) {
    if (!(await write(lines.map(({ text }) => `${visibleText(text)}\n`).join('')))) return;
  }

  if (unfinished) printToStderr(`[unfinished] ${unfinished}`);

  const ranges = gaps.map(({ from, to }) => (from === to ? from : `${from}-${to}`)).join(', ');
  if (notKept > 0) printToStderr(`Not kept: ${notKept} of ${total} lines (${ranges}).`);
  if (note) printToStderr(note);
}

/** One object, as the route gives it, with the lines of every page. */
async function printJson(
  { total, notKept, gaps, note, unfinished }: Output,
  pages: AsyncIterable<Output['lines']>,
): Promise<void> {
  let separator = '';
  await write('{"lines":[');
  for await (const lines of pages) {
    if (lines.length === 0) continue;
    if (!(await write(separator + lines.map(safeJson).join(',')))) return;
    separator = ',';
  }
  await write(`],${safeJson({ total, notKept, gaps, note, unfinished }).slice(1)}\n`);
}

/** JSON leaves DEL and the C1 controls as they are, and a terminal may obey those. */
function safeJson(value: object): string {
  return JSON.stringify(value).replace(/\p{Cc}/gu, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

/** False once the reader has gone, as `head` does. */
function write(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)));
}

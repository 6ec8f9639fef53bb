import { OperatorClient, type Watch } from '../../../libs/client/index.ts';
import { findHome } from '../../../libs/shared/home/home.ts';
import { access, findTarget, ownToken } from '../service/locate.ts';
import { type Format, print, table } from '../terminal/print.ts';

const TIMEOUT_MS = 10_000;
const PAGE_SIZE = 1_000;

export async function listMonitors(flags: Format & { conversation?: string }): Promise<void> {
  const client = connect();

  const items: Watch[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.listWatches({ conversation: flags.conversation, limit: PAGE_SIZE, cursor });
    items.push(...page.items);
    cursor = page.nextCursor ?? undefined;
  } while (cursor);

  const heading = ['ID', 'STATE', 'STARTED', 'LINES', 'DROPPED', 'CONVERSATION', 'DESCRIPTION'];
  const rows = items.map(({ monitorId, state, startedAt, counters, conversationId, description }) => [
    monitorId,
    state,
    startedAt.replace(/\.\d+/, ''),
    counters.linesObserved,
    counters.droppedLines,
    conversationId,
    description,
  ]);
  const text = items.length > 0 ? table([heading, ...rows]) : "No watches. Try: wakeful watch 'sleep 5; echo done'";
  print(flags, { items, nextCursor: null }, text);
}

export async function getMonitor(id: string, format: Format): Promise<void> {
  const watch = await connect().getWatch(id);

  const { counters, error, ...fields } = watch;
  const shown = { ...fields, error: error && `${error.code}: ${error.message}`, ...counters };
  print(format, watch, table(Object.entries(shown).map(([name, value]) => [name, String(value ?? '-')])));
}

export async function cancelMonitor(id: string, flags: Format & { quiet?: boolean }): Promise<void> {
  const receipt = await connect().stopWatch(id, { quiet: flags.quiet });
  print(flags, receipt, receipt.stopped ? `Cancelled ${id}.` : `${id} had already ended: ${receipt.state}.`);
}

function connect(): OperatorClient {
  const home = findHome();
  return new OperatorClient({ ...access(findTarget(home), () => ownToken(home, 'operator')), timeoutMs: TIMEOUT_MS });
}

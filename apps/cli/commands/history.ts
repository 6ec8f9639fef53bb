import type { OperatorClient, Summary } from '../../../libs/client/index.ts';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { isoTime } from '../../../libs/shared/platform/time/iso-time.ts';
import { named, nameOf, theOnly } from '../service/name-conversation.ts';
import { withOperator } from '../service/with-operator.ts';
import { counted } from '../terminal/amounts.ts';
import { describeHistory } from '../terminal/describe-history.ts';
import { type Format, print } from '../terminal/print.ts';

const DAY_MS = 86_400_000;

export interface HistoryFlags extends Format {
  /** How far back to look, in milliseconds. */
  since?: number;
  delete?: boolean;
}

export function history(name: string | undefined, flags: HistoryFlags): Promise<void> {
  return withOperator((client) => (flags.delete ? deleteHistory : showHistory)(client, name, flags));
}

async function showHistory(client: OperatorClient, name: string | undefined, flags: HistoryFlags): Promise<void> {
  const ageMs = flags.since ?? (name === undefined ? DAY_MS : undefined);
  const since = ageMs === undefined ? undefined : isoTime(Math.max(0, Date.now() - ageMs));
  const { items: all } = await client.getHistory({ since });

  const id = name === undefined ? undefined : find(all, name).id;
  const items = id === undefined ? all : all.filter((summary) => summary.id === id);
  print(flags, { items }, flags.json ? '' : describeHistory(items, ageMs));
}

async function deleteHistory(client: OperatorClient, name: string | undefined, flags: HistoryFlags): Promise<void> {
  const one = name === undefined ? undefined : find((await client.getHistory()).items, name);
  const { deleted } = await client.deleteHistory({ conversation: one?.id });
  print(flags, { deleted }, `Deleted ${counted(deleted, 'summary', 'summaries')}${one ? ` of ${nameOf(one)}` : ''}.`);
}

function find(all: Summary[], name: string): Summary {
  const found = theOnly(named(all, name));
  if (!found) throw new Failure('History has no such conversation. To list them: wakeful history --since 30d');
  return found;
}

import type { Monitor, OperatorClient, Watch } from '../../../libs/client/index.ts';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { theOnly } from '../service/name-conversation.ts';
import { connectAsOperator, everyItem, findConversations, withOperator } from '../service/with-operator.ts';
import { detailsOf, treeMonitorTable, watchTable } from '../terminal/monitor-tables.ts';
import { type Format, print, printTables } from '../terminal/print.ts';

export interface MonitorFlags extends Format {
  conversation?: string;
  quiet?: boolean;
}

export async function listMonitors(flags: MonitorFlags): Promise<void> {
  const client = await connectAsOperator();
  const conversation = await idOf(client, flags);
  const [watches, treeMonitors, open] = await Promise.all([
    everyItem<Watch>((page) => client.listWatches({ conversation, ...page })),
    conversation === undefined ? everyTreeMonitor(client) : treeMonitorsOf(client, conversation),
    everyItem((page) => client.listConversations({ state: 'open', ...page })),
  ]);
  const away = open.filter((one) => one.away).map(({ id }) => id);

  const tables = [
    watches.length > 0 && watchTable(watches, away),
    treeMonitors.length > 0 && treeMonitorTable(treeMonitors),
  ];
  const text =
    tables.filter(Boolean).join('\n\n') || "No watches or tree monitors. Try: wakeful watch 'sleep 5; echo done'";
  printTables(flags, { items: [...watches, ...treeMonitors], nextCursor: null }, text);
}

export async function getMonitor(idOrName: string, flags: MonitorFlags): Promise<void> {
  const read = async (client: OperatorClient): Promise<Watch | Monitor> =>
    isWatch(idOrName)
      ? client.getWatch(idOrName)
      : client.monitors(await conversationFor(client, idOrName, flags)).get(idOrName);

  // A notification names this command with its conversation, and is read after the service may have stopped.
  const found = await (flags.conversation === undefined ? read(await connectAsOperator()) : withOperator(read));
  print(flags, found, detailsOf(found));
}

export async function cancelMonitor(idOrName: string, flags: MonitorFlags): Promise<void> {
  if (!isWatch(idOrName)) return controlMonitor('delete', idOrName, flags);

  const receipt = await (await connectAsOperator()).stopWatch(idOrName, { quiet: flags.quiet });
  print(
    flags,
    receipt,
    receipt.stopped ? `Cancelled ${idOrName}.` : `${idOrName} had already ended: ${receipt.state}.`,
  );
}

export async function controlMonitor(
  verb: 'pause' | 'resume' | 'delete',
  name: string,
  flags: MonitorFlags,
): Promise<void> {
  if (isWatch(name)) throw new Failure('Only a tree monitor can be paused or resumed. A watch can be cancelled.');

  const client = await connectAsOperator();
  const conversation = await conversationFor(client, name, flags);
  const monitor = await client.monitors(conversation)[verb](name);
  print(flags, monitor, `${name} is ${monitor.state} in ${conversation ?? 'every conversation'}.`);
}

/** No tree monitor's name holds an underscore. */
function isWatch(idOrName: string): boolean {
  return idOrName.startsWith('mon_');
}

/**
 * Which conversation to act in: the one in --conversation, or else the only one that has this monitor. Undefined for a
 * monitor that every conversation gets.
 */
async function conversationFor(client: OperatorClient, name: string, flags: MonitorFlags): Promise<string | undefined> {
  if (flags.conversation !== undefined) return idOf(client, flags);

  const owners = (await everyTreeMonitor(client)).filter((monitor) => monitor.name === name);
  if (owners.some(({ conversationId }) => conversationId === null)) return undefined;

  const named = owners.map((one) => ({ id: one.conversationId ?? '', label: one.conversationLabel }));
  return theOnly(named, `have ${name}. Choose one with --conversation`)?.id;
}

/** A name that fits none goes on as it is, for the service to refuse. */
async function idOf(client: OperatorClient, { conversation: name }: MonitorFlags): Promise<string | undefined> {
  return name === undefined ? undefined : (theOnly(await findConversations(client, name))?.id ?? name);
}

/** The global tree monitors, followed by those of each conversation that has not ended. */
async function everyTreeMonitor(client: OperatorClient): Promise<Monitor[]> {
  const conversations = await everyItem((page) => client.listConversations(page));

  const monitors = await treeMonitorsOf(client);
  for (const { id, state, treeMonitors } of conversations) {
    if (state !== 'ended' && treeMonitors) monitors.push(...(await treeMonitorsOf(client, id)));
  }
  return monitors;
}

function treeMonitorsOf(client: OperatorClient, conversation?: string): Promise<Monitor[]> {
  return everyItem((page) => client.monitors(conversation).list(page));
}

import type { Conversation, ConversationSettings, Standing } from '../contract/conversations.ts';
import type { Seal } from '../platform/crypto/seal.ts';
import { UnreadableState } from '../platform/errors/failure.ts';
import { isoTime, isoTimeOrNull } from '../platform/time/iso-time.ts';
import { awayOf, type ConversationRecord, holdOf } from './conversation-record.ts';
import { conversationPlaces as places } from './places.ts';

const ONE_SHOT_CHANNELS = ['a2a', 'cron', 'webhook'];

/** A conversation as its host sees it, with its defaults filled in. */
export function conversationOf(record: ConversationRecord, seal: Seal): Conversation {
  const { id, webhook } = record;
  const ended = record.state === 'ended' ? record : undefined;
  const { channel = 'api', context, ...settings } = storedSettings(record);
  const wakeable = settings.wakeable ?? !ONE_SHOT_CHANNELS.includes(channel);

  return {
    id,
    ...standingOf(record, seal),
    away: awayOf(record) && true,
    openedAt: isoTime(record.openedAt.wallMs),
    endedAt: isoTimeOrNull(ended?.endedAt),
    endReason: ended?.endReason ?? null,
    channel,
    wakeable,
    label: settings.label,
    attended: settings.attended ?? wakeable,
    unguarded: settings.unguarded ?? undefined,
    leaseMs: record.leaseMs,
    machine: record.machine ?? null,
    workspace: settings.workspace ?? null,
    trustWorkspace: settings.trustWorkspace ?? true,
    gatesOnly: settings.gatesOnly,
    treeMonitors: settings.treeMonitors ?? true,
    delivery: webhook ? { type: 'webhook', url: seal.mustOpen(places.webhookUrl(id), webhook) } : { type: 'inbox' },
    tools: settings.tools ?? {},
    context: context === undefined ? undefined : seal.mustOpen(places.context(id), context),
    capabilities: settings.capabilities ?? [],
    sandbox: settings.sandbox ?? undefined,
  };
}

export function standingOf(record: ConversationRecord, seal: Seal): Standing {
  const { uid, state } = record;
  const sealedResult = record.state === 'open' ? undefined : record.sealedResult;
  const hold = holdOf(record);

  return {
    state,
    result: sealedResult === undefined ? undefined : seal.mustOpen(places.result(uid), sealedResult),
    hold: hold && { ...seal.mustOpen(places.hold(uid), hold.sealed), at: isoTime(hold.at.wallMs) },
  };
}

export function workspaceOf(record: ConversationRecord): string | undefined {
  return storedSettings(record).workspace;
}

export function storedSettings(
  record: ConversationRecord,
): Omit<ConversationSettings, 'context'> & { context?: string } {
  try {
    return Object.fromEntries(Object.entries(record.settings).map(([name, json]) => [name, JSON.parse(json)]));
  } catch {
    throw new UnreadableState(`The Redis key wakeful:conversation:${record.uid}`);
  }
}

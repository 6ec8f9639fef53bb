import type { Conversation, ConversationSettings } from '../../../libs/shared/contract/conversations.ts';
import { randomId } from '../../../libs/shared/crypto/ids.ts';
import { places } from '../../../libs/shared/crypto/places.ts';
import type { Seal } from '../../../libs/shared/crypto/seal.ts';
import { UnreadableState } from '../../../libs/shared/errors/failure.ts';
import type { ConversationChange } from '../../../libs/shared/store/conversations.ts';
import type { ConversationRecord } from '../../../libs/shared/store/records.ts';
import { isoTime } from '../../../libs/shared/time/iso-time.ts';

const DEFAULT_LEASE_MS = 86_400_000;
const ONE_SHOT_CHANNELS = ['a2a', 'cron', 'webhook'];

/** Turns the fields that a request names into what is stored. A webhook's URL and the context may hold secrets. */
export function changeOf(id: string, settings: ConversationSettings, seal: Seal): ConversationChange {
  const { leaseMs, machine, delivery, context, ...plain } = settings;
  const stored = { ...plain, ...(context && { context: seal.close(places.context(id), context) }) };

  return {
    id,
    fresh: { uid: randomId(), leaseMs: DEFAULT_LEASE_MS },
    leaseMs,
    machine,
    webhook: delivery && delivery.type === 'webhook' && seal.close(places.webhookUrl(id), delivery.url),
    settings: Object.fromEntries(Object.entries(stored).map(([name, value]) => [name, JSON.stringify(value)])),
  };
}

/** A conversation with its defaults filled in. What is sealed is shown only when the seal is given. */
export function conversationOf(record: ConversationRecord, seal?: Seal): Conversation {
  const { id, webhook } = record;
  const { channel = 'api', context, ...settings } = storedSettings(record);

  return {
    id,
    state: record.state,
    openedAt: isoTime(record.openedAt),
    endedAt: record.endedAt === undefined ? null : isoTime(record.endedAt),
    endReason: record.endReason ?? null,
    channel,
    wakeable: settings.wakeable ?? !ONE_SHOT_CHANNELS.includes(channel),
    leaseMs: record.leaseMs,
    machine: record.machine ?? null,
    workspace: settings.workspace ?? null,
    trustWorkspace: settings.trustWorkspace ?? true,
    delivery: webhook ? { type: 'webhook', url: seal?.open(places.webhookUrl(id), webhook) } : { type: 'inbox' },
    tools: settings.tools ?? {},
    context: context === undefined ? undefined : seal?.open(places.context(id), context),
    capabilities: settings.capabilities ?? [],
    sandbox: settings.sandbox,
  };
}

function storedSettings(record: ConversationRecord): Omit<ConversationSettings, 'context'> & { context?: string } {
  try {
    return Object.fromEntries(Object.entries(record.settings).map(([name, json]) => [name, JSON.parse(json)]));
  } catch {
    throw new UnreadableState(`The Redis key wakeful:conversation:${record.uid}`);
  }
}

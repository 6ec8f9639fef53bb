import { storedSettings } from '../../../libs/shared/conversations/conversation-of.ts';
import { CONVERSATION } from '../../../libs/shared/conversations/conversation-record.ts';
import type { Store } from '../../../libs/shared/platform/store/store.ts';

/** By uid, for those of these conversations that are still stored and have one. */
export async function labelsOf(store: Store, uids: string[]): Promise<Map<string, string | undefined>> {
  const conversations = await store.readMany(CONVERSATION, [...new Set(uids)]);
  return new Map(conversations.map((record) => [record.uid, storedSettings(record).label]));
}

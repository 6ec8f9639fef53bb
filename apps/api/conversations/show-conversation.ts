import type { Conversation } from '../../../libs/shared/contract/conversations.ts';
import { conversationOf } from '../../../libs/shared/conversations/conversation-of.ts';
import type { ConversationRecord } from '../../../libs/shared/conversations/conversation-record.ts';
import type { Seal } from '../../../libs/shared/platform/crypto/seal.ts';
import type { Role } from '../http/authenticate.ts';

/** Only its host reads its context and its webhook's address. */
export function showConversation(record: ConversationRecord, seal: Seal, role: Role): Conversation {
  const whole = conversationOf(record, seal);
  return role === 'host' ? whole : { ...whole, context: undefined, delivery: { type: whole.delivery.type } };
}

// For a host in which the user can only type prompts: a phrase that releases a hold.

import { createHash } from 'node:crypto';
import type { Hold } from '../../client/index.ts';
import type { HostedConversation } from './hosted-conversation.ts';
import { pause } from './waiting.ts';

const CODE_CHARS = 4;
const MAIL_WAIT_MS = 2_000;
const MAIL_CHECK_MS = 20;

/**
 * A prompt that the model has scheduled reaches the hooks exactly as the user's does. So the phrase has a code that
 * cannot be known before the hold, and from then on the model can schedule nothing.
 */
export function releasePhrase(conversationId: string, { at }: Hold): string {
  return `release ${createHash('sha256').update(`${conversationId} ${at}`).digest('hex').slice(0, CODE_CHARS)}`;
}

export function isRelease(prompt: string, conversationId: string, hold: Hold | undefined): boolean {
  return hold !== undefined && prompt.trim().toLowerCase() === releasePhrase(conversationId, hold);
}

/** Also waits a moment for the root's mail, which tells it why it was held. */
export async function releaseAndAwaitMail(conversation: HostedConversation): Promise<void> {
  await conversation.release();

  const deadline = AbortSignal.timeout(MAIL_WAIT_MS);
  while (!conversation.root.hasMail && !deadline.aborted) await pause(MAIL_CHECK_MS);
}

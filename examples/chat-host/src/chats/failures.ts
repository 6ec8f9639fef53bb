import { APICallError, RetryError } from 'ai';
import type { Unprompted } from 'wakeful/ai-sdk';

export type Failed = Unprompted & { type: 'failed' };

export interface Cause {
  title: string;
  text: string;
  /** `likely` if the same request may well succeed later, and `never` if it would be blocked again. */
  retry: 'likely' | 'possible' | 'by hand' | 'never';
}

export const NO_ANSWER: Cause = { title: 'No answer', text: 'The model said nothing.', retry: 'by hand' };

/** The error's own words are left out, since a provider may quote the prompt, and so a wake. */
export function causeOf({ error, finishReason }: Failed): Cause {
  if (finishReason === 'content-filter') {
    return {
      title: 'Blocked',
      text: "The model refused, or its provider's content filter blocked the reply.",
      retry: 'never',
    };
  }
  if (finishReason) return NO_ANSWER;

  const last = RetryError.isInstance(error) ? error.lastError : error;
  const { name } = Object(last);
  if (name === 'AbortError')
    return { title: 'Stopped', text: 'The agent was stopped before it answered.', retry: 'by hand' };
  if (name === 'TimeoutError')
    return { title: 'Timed out', text: 'The model did not answer in time.', retry: 'likely' };

  const refusal = APICallError.isInstance(last) ? last : undefined;
  const status = refusal?.statusCode ? ` (status ${refusal.statusCode})` : '';
  return {
    title: 'The agent failed',
    text: `It could not answer${status}. The chat host's log has the cause.`,
    retry: refusal?.isRetryable ? 'likely' : 'possible',
  };
}

/** The adapter does this for a wake's turn, and leaves the user's own to its caller. */
export async function failedIfUnanswered<Turn extends { type: string }>(
  turn: Turn | Unprompted,
): Promise<Turn | Unprompted> {
  if (!('result' in turn) || turn.text.trim()) return turn;

  const finishReason = await turn.result.finishReason;
  if (finishReason !== 'content-filter' && finishReason !== 'length') return turn;
  return { type: 'failed', finishReason, error: new Error(`The reply is empty, and ended with ${finishReason}.`) };
}

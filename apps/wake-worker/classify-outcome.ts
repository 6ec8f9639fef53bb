import { type Receipt, receiptSchema } from '../../libs/shared/contract/deliveries.ts';

/** What came of posting a webhook. */
export type Exchange =
  | { kind: 'answered'; status: number; body: string }
  /** No connection was made in time, so no byte of the request left. */
  | { kind: 'unreachable' }
  /** A timeout, a reset, or an answer too long to be a receipt. */
  | { kind: 'broken' };

const answerSchema = receiptSchema.strip();

/** Only what is provably not taken is `busy`, since that is the one outcome after which a batch is sent again. */
export function classifyOutcome(exchange: Exchange): Receipt | 'receipt_follows' {
  if (exchange.kind === 'unreachable') return { outcome: 'busy' };
  if (exchange.kind === 'broken') return { outcome: 'unknown' };

  const { status, body } = exchange;
  if (status === 429) return { outcome: 'busy' };
  if (status === 410) return { outcome: 'gone' };
  if (status < 200 || status > 299) return { outcome: 'unknown' };

  const receipt = receiptIn(body);
  if (receipt) return receipt;
  if (status === 202) return 'receipt_follows';
  return { outcome: (status === 200 || status === 204) && body.trim() === '' ? 'follow_up' : 'unknown' };
}

function receiptIn(body: string): Receipt | undefined {
  try {
    return body === '' ? undefined : answerSchema.safeParse(JSON.parse(body)).data;
  } catch {
    return undefined;
  }
}

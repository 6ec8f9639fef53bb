import { dollars } from '../../../libs/shared/platform/text/dollars.ts';

const WHOLE = new Intl.NumberFormat('en-US');

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

export function tokenCount(count: number): string {
  return `${WHOLE.format(count)} tokens`;
}

/** Tokens that have no price are named, so that the sum is not taken for the whole. */
export function spent({ costUsd, unpricedTokens }: { costUsd: number; unpricedTokens: number }): string {
  return `${dollars(costUsd)}${unpricedTokens > 0 ? `, plus ${tokenCount(unpricedTokens)} with no price` : ''}`;
}

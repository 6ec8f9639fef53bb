const DOLLARS = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });
const WHOLE = new Intl.NumberFormat('en-US');

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

export function tokenCount(count: number): string {
  return `${WHOLE.format(count)} tokens`;
}

export function dollars(usd: number): string {
  return usd > 0 && usd < 0.005 ? 'under $0.01' : DOLLARS.format(usd);
}

/** Tokens that have no price are named, so that the sum is not taken for the whole. */
export function spent({ costUsd, unpricedTokens }: { costUsd: number; unpricedTokens: number }): string {
  return `${dollars(costUsd)}${unpricedTokens > 0 ? `, plus ${tokenCount(unpricedTokens)} with no price` : ''}`;
}

import type { UsageEvent } from '../contract/events.ts';

/** Cost is summed in whole billionths of a dollar, since a sum of fractions drifts. */
export const NANO = 1e9;

/** A tree that was stored in format 1 lacks the optional fields. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cachedInputTokens?: number;
  costNanoUsd: number;
  unpricedTokens?: number;
}

export interface ShownUsage extends Required<Omit<Usage, 'costNanoUsd'>> {
  costUsd: number;
}

export function noUsage(): Usage {
  return { inputTokens: 0, outputTokens: 0, costNanoUsd: 0 };
}

/** The event must have been priced, where it can be. */
export function addUsage(usage: Usage, { inputTokens, outputTokens, cachedInputTokens, costUsd }: UsageEvent): void {
  usage.inputTokens += inputTokens;
  usage.outputTokens += outputTokens;
  usage.cachedInputTokens = (usage.cachedInputTokens ?? 0) + Math.min(cachedInputTokens ?? 0, inputTokens);

  if (typeof costUsd === 'number') usage.costNanoUsd += Math.round(costUsd * NANO);
  else usage.unpricedTokens = (usage.unpricedTokens ?? 0) + inputTokens + outputTokens;
}

export function usageSince(before: Usage, after: Usage): Required<Omit<Usage, 'cachedInputTokens'>> {
  return {
    inputTokens: after.inputTokens - before.inputTokens,
    outputTokens: after.outputTokens - before.outputTokens,
    costNanoUsd: after.costNanoUsd - before.costNanoUsd,
    unpricedTokens: (after.unpricedTokens ?? 0) - (before.unpricedTokens ?? 0),
  };
}

export function shownUsage(usage: Usage): ShownUsage {
  const { inputTokens, outputTokens, cachedInputTokens = 0, costNanoUsd, unpricedTokens = 0 } = usage;
  return { inputTokens, outputTokens, cachedInputTokens, costUsd: costNanoUsd / NANO, unpricedTokens };
}

import type { MonitorAction } from '../contract/monitors.ts';
import type { RememberedAction } from './action-outcome.ts';

/** What a tree monitor carries from one look to the next. A look that is abandoned changes none of it. */
export interface Memory {
  /** The tree's revision as the model last saw it, and when that was. */
  seenRevision: number;
  askedAt: number;
  /** The episodes that held at the last look, and so have been acted on. */
  episodes: string[];
  /** For a monitor that may act more than once in an episode, by episode. */
  escalations?: Record<string, Escalation>;
  /** For a gate: a fingerprint of the call for which it last put the conversation on hold. */
  heldFor?: string;
  /** For a gate: how far each episode that it held for may get before it applies again. */
  allowances?: Record<string, number>;
  /** The latest, oldest first. */
  actions: RememberedAction[];
}

export interface Escalation {
  /** How many steps have been taken, and how far the episode must get for the next. */
  taken: number;
  nextAt: number;
  /** The last release of this monitor's hold, as this was worked out. */
  releasedAt?: number;
}

export const REMEMBERED_ACTIONS = 5;

export function withActions(memory: Memory, actions: MonitorAction[]): Memory {
  return { ...memory, actions: [...memory.actions, ...actions].slice(-REMEMBERED_ACTIONS) };
}

export function emptyMemory(): Memory {
  return { seenRevision: 0, askedAt: 0, episodes: [], actions: [] };
}

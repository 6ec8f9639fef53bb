import type { MonitorAction } from '../contract/monitors.ts';

/** What a tree monitor carries from one look to the next. A look that is abandoned changes none of it. */
export interface Memory {
  /** The tree's revision as the model last saw it, and when that was. */
  seenRevision: number;
  askedAt: number;
  /** The episodes that held at the last look, and so have been acted on. */
  episodes: string[];
  /** The latest, oldest first. */
  actions: MonitorAction[];
}

export function emptyMemory(): Memory {
  return { seenRevision: 0, askedAt: 0, episodes: [], actions: [] };
}

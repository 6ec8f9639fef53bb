// What the scripts publish. A signal only saves waiting: the records hold everything that it says.

/** Its messages are topics: a watch's id when it starts or is released, a conversation's uid when its inbox changes. */
export const API_CHANNEL = 'wakeful:signals:api';

/** The topic for a conversation's monitors having been synced or qualified. */
export function monitorsTopic(uid: string): string {
  return `monitors/${uid}`;
}

/** Its messages are `RunSignal`s, as JSON. */
export function runChannel(run: string): string {
  return `wakeful:signals:${run}`;
}

export interface Settlement {
  batch: number;
  delivered: boolean;
  /** How long ago the wake was handed over. */
  sentAgoMs: number;
}

export type WatchSignal = { type: 'stop'; id: string } | ({ type: 'settled'; id: string } & Settlement);

export type RunSignal = WatchSignal | { type: 'conversation'; id: string };

import type { Policy } from '../store/records.ts';

/** Where a sealed value belongs, and what it holds. It opens nowhere else. */
export type Place<Content> = string & { readonly content?: Content };

/** What a watcher needs to run a command. */
export interface StartOrder {
  command: string;
  workdir?: string;
  workspace?: string;
  env?: Record<string, string>;
  policy: Policy;
  /** On Redis's clock. Being sealed, it holds against a record that was restored or forged. */
  startBy: number;
}

/** The part of a wake that comes from the command. */
export interface BatchText {
  events: string[];
  stderrTail?: string;
}

export const places = {
  start: (watchId: string): Place<StartOrder> => `start/${watchId}`,
  batch: (watchId: string, batch: number): Place<BatchText> => `batch/${watchId}/${batch}`,
  webhookUrl: (conversationId: string): Place<string> => `webhook/${conversationId}`,
  context: (conversationId: string): Place<object> => `context/${conversationId}`,
};

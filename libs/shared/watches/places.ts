import type { SandboxRules } from '../contract/conversations.ts';
import type { Notice } from '../contract/deliveries.ts';
import type { HostSandbox } from '../contract/host-sandbox.ts';
import type { LinePatterns } from '../contract/line-patterns.ts';
import type { Kept } from '../deliveries/wake-text.ts';
import type { Place, Seal } from '../platform/crypto/seal.ts';
import type { Policy } from './watch-record.ts';

/** What a watcher needs to run a command. */
export interface StartOrder {
  conversationId: string;
  /** As operators see it. */
  description: string;
  command: string;
  workdir?: string;
  workspace?: string;
  env?: Record<string, string>;
  secrets?: string[];
  pty: boolean;
  opensStdin?: boolean;
  whilePid?: number;
  patterns: LinePatterns;
  /** The rules of the API's config, the conversation and the host. The watcher adds those of its own config. */
  sandbox: { service?: SandboxRules; conversation?: SandboxRules; host?: HostSandbox };
  policy: Policy;
  /** A wall time on Redis's clock. Being sealed, it holds against a record that was restored or forged. */
  startBy: number;
}

/** The part of a wake that comes from the command. */
export interface BatchText {
  events: string[];
  notices?: Notice[];
  stderrTail?: string;
  unfinished?: string;
  screen?: string;
  kept?: Kept;
}

export const watchPlaces = {
  start: (watchId: string): Place<StartOrder> => `start/${watchId}`,
  batch: (watchId: string, batch: number): Place<BatchText> => `batch/${watchId}/${batch}`,
};

export interface OutputSeals {
  textSeal: Seal;
  keeperSeal: Seal;
}

/** The seal of a watch's output. */
export function outputSeal({ textSeal, keeperSeal }: OutputSeals, { durable }: Pick<Policy, 'durable'>): Seal {
  return durable ? keeperSeal : textSeal;
}

// What a watcher and its keeper say to each other, as lines of JSON. A keeper outlives upgrades, so a watcher must go on
// speaking every earlier version. Each side ignores a message or a field that it does not know. So raise the version for
// any change that an old keeper may not ignore, such as a new field of a start, or have the greeting say that it is known.

import type { WatchLimits } from '../../../libs/shared/config/config-schema.ts';
import type { Problem } from '../../../libs/shared/contract/fields.ts';
import type { Settlement } from '../../../libs/shared/watches/watch-events.ts';
import type { Ending, Policy, WatcherAccounts } from '../../../libs/shared/watches/watch-record.ts';
import type { Answer, WatchRequest } from '../../../libs/shared/watches/watcher-questions.ts';
import type { GuardProgram } from '../processes/guard.ts';
import type { Extras } from '../watches/held-watch.ts';
import type { LaunchPlan } from '../watches/plan-launch.ts';

export const PROTOCOL = 1;

export interface WatchName {
  id: string;
  conversationId: string;
  description: string;
}

/** The keeper greets every connection with this. */
export interface Hello {
  type: 'hello';
  protocol: number;
  pid: number;
  /** The key of its watches' output, in base64, once it has been given one. */
  key?: string;
  running: WatchName[];
  /** Nothing is left to deliver. */
  released: boolean;
  /** How long it goes on if no watcher is attached from now on. */
  graceLeftMs: number;
  /** A keeper without this would ignore the `host` of a plan's sandbox. */
  knowsHostSandbox?: true;
}

export interface Start extends WatchName {
  policy: Policy;
  limits: WatchLimits;
  plan: LaunchPlan;
  key: string;
}

export type ToKeeper =
  /** The connection becomes the watcher's, and the grace stops running. `guard` is that of the watcher's build. */
  | { type: 'attach'; graceMs: number; guard?: GuardProgram }
  | ({ type: 'start' } & Start)
  | { type: 'stop'; id: string; ending: Ending }
  | { type: 'settled'; id: string; settlement: Settlement }
  | { type: 'request'; id: string; number: number; request: WatchRequest }
  /** Redis has this batch, or has refused it. */
  | { type: 'stored'; id: string; batch: number }
  /** Nothing is left to deliver, so it may exit when its commands have ended and nobody is connected. */
  | { type: 'release' };

export interface Push {
  type: 'push';
  id: string;
  batch: { number: number; events: string[]; ageMs?: number };
  accounts: WatcherAccounts;
  extras: Extras;
}

export type News =
  | { type: 'began'; id: string }
  | { type: 'refused'; id: string; refusal: Problem }
  | { type: 'accounts'; id: string; accounts: WatcherAccounts }
  | { type: 'updated'; id: string; policy: Policy }
  | { type: 'answer'; id: string; number: number; answer: Answer<WatchRequest> }
  | Push;

export interface KeptWatch extends WatchName {
  awaiting?: number;
  /** What the last watcher may not have stored, oldest first. */
  news: News[];
}

export type FromKeeper = Hello | { type: 'attached'; watches: KeptWatch[] } | News;

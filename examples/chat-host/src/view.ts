// What the page is shown. The page imports these types, so this file imports nothing.

export interface WakeCounts {
  monitorId: string;
  lines: number;
  droppedLines: number;
}

export interface ApprovalRequest {
  approvalId: string;
  command: string;
  reason: string;
}

/** One thing in a thread. None has a watch's output. */
export type Entry =
  | { kind: 'user' | 'reply' | 'reasoning'; text: string }
  | { kind: 'attachment'; mediaType: string }
  | { kind: 'call'; tool: string; input: unknown }
  | ({ kind: 'wake'; ending?: string } & WakeCounts)
  /** An unbroken run of one watch's silent wakes. */
  | ({ kind: 'activity'; reasoning?: string[] } & WakeCounts)
  | { kind: 'notice'; title: string; text: string; canRetry?: boolean }
  | ({ kind: 'approval'; state: 'open' | 'allowed' | 'refused' | 'withdrawn' } & ApprovalRequest)
  | { kind: 'termination'; monitor: string; name: string; message: string; exception: unknown };

export type ShownEntry = Entry & { id: number };

export interface ShownWatch {
  monitorId: string;
  description: string;
  state: string;
  startedAt?: string | null;
}

export interface ShownThread {
  id: string;
  title: string;
  isArchived: boolean;
  isTerminated: boolean;
  isHeld: boolean;
  /** A request for approval is open. */
  isAsking: boolean;
  isWorking: boolean;
  isWatching: boolean;
  /** The entry at which its news begins. */
  firstUnread: number | null;
  /** The line that names its guards. */
  guards: string | null;
  costUsd: number;
  unpricedTokens: number;
}

export interface View {
  /** Ask with it, to wait for a change. */
  revision: string;
  pushKey: string;
  threads: ShownThread[];
  /** Of the thread that was asked for: its latest entries, oldest first. */
  entries: ShownEntry[];
  hasEarlier: boolean;
  watches: ShownWatch[];
}

export interface PushMessage {
  threadId: string;
  title: string;
  body: string;
}

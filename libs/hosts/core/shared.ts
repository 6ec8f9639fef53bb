import type { Delivery, Receipt, TerminationResult, TreeEvent } from '../../client/index.ts';
import type { HostedAgent } from './hosted-agent.ts';
import type { Letter } from './letter.ts';
import type { Link } from './link.ts';
import type { Mailbox } from './mailbox.ts';
import type { WatchList } from './watch-list.ts';

/** What a conversation lends to its agents. */
export interface Shared {
  readonly link: Link;
  readonly mailbox: Mailbox;
  readonly watches: WatchList;
  /** Those that have not ended. */
  readonly agents: Map<string, HostedAgent>;
  readonly termination: TerminationResult | undefined;
  /** The agent that it names, or the root once that one has ended. */
  readerOf(letter: Letter): HostedAgent;
  settle(delivery: Delivery, receipt: Receipt): void;
  /** Waits a moment for the service to have the receipts so far. */
  sendReceipts(): Promise<void>;
  report(event: TreeEvent): void;
  /** Tells the host which agents have mail. */
  announce(): void;
  /** Has a look at the watches, in the background. */
  look(): void;
  /** Starts the local service, in the background, if it is down. */
  need(): void;
}

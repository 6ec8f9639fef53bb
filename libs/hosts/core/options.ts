import type {
  ConversationSettings,
  Hold,
  MonitorDefinition,
  TerminationResult,
  Tool,
  Watch,
} from '../../client/index.ts';
import type { AwaitedWatch } from './agent-message.ts';
import type { FindService, Service } from './find-service.ts';
import type { HostedAgent } from './hosted-agent.ts';

export interface HostOptions {
  /** The host's own id for the conversation. One that is still open is resumed, with its watches. */
  id: string;
  /** The defaults are the API's, but for a lease of a minute where there is no webhook. */
  settings?: Omit<ConversationSettings, 'delivery'>;
  /** A URL for deliveries to be posted to. Give each request to `verify`, then `deliver`. Default: they are polled for. */
  webhook?: string;
  /** What an earlier `awaited` held, so that an ending which was lost in between is still told. */
  awaited?: readonly AwaitedWatch[];
  /** The workspace, if the service is on this computer and the settings name none. Default: the current folder. */
  folder?: string;
  /**
   * Adds `MonitorList`, `MonitorRead`, `MonitorUpdate` and `MonitorInput` to `tools`. `MonitorRead` gives plain text with a
   * watch's output: do not store it. Put `MonitorInput` under the rules of your shell tool, with `commandOfInput`.
   */
  allTools?: boolean;
  /** The host's own guards. Each is registered as the conversation opens, unless it has a valid one of that name. */
  monitors?: readonly MonitorDefinition[];
  /** Default: the one at `WAKEFUL_URL`, else the local one, which is started if none runs. */
  service?: Service | FindService;
  /** The agent has mail. If it is idle, `take` that and start a turn. This is repeated until it is taken. */
  onMail?(agent: HostedAgent): void;
  /** Called once. Stop every agent. */
  onTerminate?(result: TerminationResult): void;
  /** A monitor has put the conversation on hold: stop every agent at its next step. Undefined once it is released. */
  onHold?(hold: Hold | undefined): void;
  /** One line that names the guards, as the conversation opens with any. Default: it goes to `onNotice`. */
  onGuards?(line: string): void;
  onTools?(tools: Tool[]): void;
  /** The live watches and the ended ones, whenever they may have changed. After a termination both are empty. */
  onWatches?(live: Watch[], ended: Watch[]): void;
  /** `awaited`, whenever it has changed. */
  onAwaited?(awaited: AwaitedWatch[]): void;
  /** A line for the user, such as that the service is down. Default: it goes to stderr. */
  onNotice?(text: string): void;
}

export interface CloseOptions {
  /** Leave it open, with its watches, for another `HostedConversation` to resume within its lease. */
  keep?: boolean;
  /** End its durable watches too. By default they go on, and the conversation is away until it is opened again. */
  endDurable?: boolean;
  /** How long to wait for the last events and receipts to be sent. Default: 2,000. */
  flushMs?: number;
}

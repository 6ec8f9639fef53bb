import type {
  AgentCallParameters,
  FinishReason,
  GenerateTextResult,
  ModelMessage,
  OutputInterface,
  StreamTextResult,
  ToolSet,
} from 'ai';
import type { Hold, TerminationResult } from '../../client/index.ts';
import type { Handover, HostOptions } from '../core/index.ts';

export interface Answered<Tools extends ToolSet = ToolSet> {
  type: 'answered';
  text: string;
  /** The AI SDK's own result for the turn. */
  result:
    | GenerateTextResult<Tools, Record<string, unknown>, OutputInterface>
    | StreamTextResult<Tools, Record<string, unknown>, OutputInterface>;
}

/** A tree monitor has stopped the conversation for good. */
export interface Terminated<Exception = Record<string, unknown>> extends Omit<TerminationResult, 'exception'> {
  type: 'terminated';
  /** It fits the monitor's `exception-structure`. */
  exception: Exception;
  /** The same object, as the run's output. */
  output: Exception;
}

/** A tree monitor has stopped the conversation until a person releases it. */
export interface Held extends Hold {
  type: 'held';
  /** For the user: why, and what to type. */
  text: string;
}

/** A turn that the user did not begin. A wake that needed nothing done is `silent`. */
export type Unprompted<Tools extends ToolSet = ToolSet, Exception = Record<string, unknown>> =
  | Answered<Tools>
  | Terminated<Exception>
  | { type: 'silent' }
  | {
      type: 'failed';
      error: unknown;
      /** Only if the model replied, and its reply was blocked or ended before any answer. */
      finishReason?: FinishReason;
    };

export interface ConnectOptions<Tools extends ToolSet = ToolSet, Options = never>
  extends Partial<
    Pick<
      HostOptions,
      | 'id'
      | 'settings'
      | 'webhook'
      | 'awaited'
      | 'monitors'
      | 'service'
      | 'onNotice'
      | 'onGuards'
      | 'onWatches'
      | 'onAwaited'
    >
  > {
  /** Gets each turn that a wake or a tree monitor began, and a termination that comes while no `send` is waiting. */
  onTurn(turn: Unprompted<Tools>): unknown;
  /** Gets messages as they join `history`, each once. An answer comes when it is known not to be a silent one. */
  onHistory?(messages: ModelMessage[]): void;
  /** Gets wakes and directives as the agent is handed them, in their place among those messages. */
  onHandover?(handover: Handover): void;
  /** What an earlier `history` held, to resume a chat. */
  history?: readonly ModelMessage[];
  /** How many wakes with a silent answer, or none, the model goes on seeing. Default: all, paid for at each turn. */
  maxSilentWakes?: number;
  /** The agent's shell tool, whose rules bind watches. Default: the one named bash or shell, in any case. */
  shell?: keyof Tools & string;
  /** Where watches run. Default: the workspace. */
  workdir?: string;
  /** The whole environment of watches. Default: this process's. */
  env?: Record<string, string | undefined>;
  /** Values to redact from watches' output that are not in `env`, such as this program's own keys. */
  secrets?: string[];
  /** Passed to every call of the agent, such as its `options`. */
  call?: Omit<AgentCallParameters<Options, Tools>, 'prompt' | 'messages' | 'abortSignal'>;
}

/** With `onHold`, the types of turns include `Held`. Without it they do not, so that an exhaustive `switch` compiles. */
export interface HoldAwareOptions<Tools extends ToolSet = ToolSet, Options = never>
  extends Omit<ConnectOptions<Tools, Options>, 'onTurn'> {
  /** Also gets a hold, once, that no `send` has been given. */
  onTurn(turn: Unprompted<Tools> | Held): unknown;
  /** Called as a hold begins or is found on connecting, and with undefined at its release. Default: a notice. */
  onHold(hold: Hold | undefined): void;
}

/** Either of those, as the chat reads them. */
export type ChatOptions = Omit<HoldAwareOptions, 'onHold'> & Partial<Pick<HoldAwareOptions, 'onHold'>>;

export interface SendOptions<Tools extends ToolSet = ToolSet> {
  abortSignal?: AbortSignal;
  /** Streams the turn. It is handed the stream as the turn begins. */
  onStream?(stream: StreamTextResult<Tools, Record<string, unknown>, OutputInterface>): unknown;
}

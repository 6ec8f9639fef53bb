// The part of pi's extension API that is used here. pi is no dependency: `npm run test:hosts` holds this to the real one.

export interface Block {
  type: string;
  text?: string | undefined;
  id?: string | undefined;
  name?: string | undefined;
  arguments?: unknown;
}

export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** A part of `cacheWrite`. */
  cacheWrite1h?: number | undefined;
  cost?: { total: number } | undefined;
}

export interface ModelNames {
  provider?: string | undefined;
  model?: string | undefined;
  /** What the provider says that it ran. */
  responseModel?: string | undefined;
}

/** A line of the session's file. */
export interface Entry extends ModelNames {
  type: string;
  /** What a `usage` entry is for. */
  kind?: string | undefined;
  message?: Message | undefined;
  usage?: Usage | undefined;
}

export interface Message extends ModelNames {
  role: string;
  content?: string | Block[] | undefined;
  usage?: Usage | undefined;
  toolCallId?: string | undefined;
  isError?: boolean | undefined;
  customType?: string;
  details?: unknown;
  /** Our own mark, on an answer whose text was taken out. */
  wakefulSilent?: true;
}

export interface CustomMessage {
  customType: string;
  content: string;
  display: boolean;
  details?: unknown;
}

export type Level = 'info' | 'warning' | 'error';

/** Good until its session shuts down. */
export interface Context {
  mode: 'tui' | 'rpc' | 'json' | 'print';
  hasUI: boolean;
  cwd: string;
  /** That of the run, while there is one. */
  signal: AbortSignal | undefined;
  model?: { provider: string; id: string };
  sessionManager: { getSessionId(): string; getEntries(): Entry[] };
  ui: {
    notify(text: string, level: Level): void;
    confirm(title: string, message: string, options?: { signal?: AbortSignal }): Promise<boolean>;
    setStatus(key: string, text: string | undefined): void;
  };
  isIdle(): boolean;
  isProjectTrusted(): boolean;
  abort(): void;
}

export interface Outcome {
  content: Block[];
  details: unknown;
  isError?: boolean;
}

export interface ToolContext extends Context {
  executeTool(
    name: string,
    input: unknown,
    options: { signal?: AbortSignal },
  ): Promise<{ result: Outcome; isError: boolean }>;
}

export interface ToolDefinition {
  name: string;
  label: string;
  description: string;
  parameters: object;
  annotations: object;
  exposure: 'direct' | 'hidden';
  prepareLoadout(loadout: { callable: { name: string }[] }): { hiddenDeclarations: string[] } | undefined;
  execute(
    callId: string,
    input: unknown,
    signal: AbortSignal | undefined,
    onUpdate: unknown,
    context: ToolContext,
  ): Promise<Outcome>;
}

export interface ToolCallEvent {
  toolName: string;
  toolCallId: string;
  /** Set if another tool makes this call. */
  parentToolCallId?: string;
  input: Record<string, unknown>;
}

interface Events {
  session_start: unknown;
  session_shutdown: { reason: 'quit' | 'reload' | 'new' | 'resume' | 'fork' };
  session_info_changed: unknown;
  session_compact: unknown;
  session_tree: unknown;
  ui_prompt_start: unknown;
  ui_prompt_end: unknown;
  input: { text: string; source: 'interactive' | 'rpc' | 'extension' };
  before_agent_start: unknown;
  agent_start: unknown;
  context: { messages: Message[] };
  agent_before_settle: { entries: unknown[]; continue: boolean; outcome: string };
  agent_settled: { aborted: boolean };
  message_end: { message: Message };
  turn_start: unknown;
  turn_end: { entries: unknown[]; toolResults: unknown[]; outcome: string };
  tool_call: ToolCallEvent;
  tool_result: { parentToolCallId?: string; input: Record<string, unknown> };
}

export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void;
  registerTool(tool: ToolDefinition): void;
  registerCommand(name: string, command: { description: string; handler(): Promise<void> }): void;
  getSessionName(): string | undefined;
  sendMessage(message: CustomMessage, options: { triggerTurn: boolean }): void;
  getActiveTools(): string[];
  getAllTools(): { name: string; sourceInfo: { source: string } }[];
  getSettings(): { shellPath?: string; shellCommandPrefix?: string };
}

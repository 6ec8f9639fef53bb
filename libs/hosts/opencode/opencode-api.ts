// The part of opencode's plugin interface that the adapter uses. Its published types lag behind the program.

export interface Rule {
  permission: string;
  pattern: string;
  action: 'allow' | 'ask' | 'deny';
}

export interface SessionInfo {
  title?: string;
  id: string;
  parentID?: string;
  agent?: string;
  model?: { providerID: string; id: string; variant?: string };
  permission?: Rule[];
  /** Set after /undo, until the next prompt or /redo. */
  revert?: object;
}

export interface ModelName {
  providerID: string;
  modelID: string;
}

export interface UserMessage {
  role: 'user';
  id: string;
  sessionID: string;
  time: { created: number };
  agent: string;
  model: ModelName & { variant?: string };
  system?: string;
  format?: object;
  tools?: Record<string, boolean>;
}

export interface AssistantMessage extends ModelName {
  role: 'assistant';
  id: string;
  sessionID: string;
  parentID: string;
  finish?: string;
  /** It is the summary of a compaction. */
  summary?: boolean;
  error?: object;
}

export interface Tokens {
  input: number;
  output: number;
  reasoning: number;
  cache: { read: number; write: number };
}

/** The fields of every type of part. */
export interface PartContent {
  type: string;
  text?: string;
  /** The model reads it, and the user does not see it. */
  synthetic?: boolean;
  /** The user sees it, and the model does not read it. */
  ignored?: boolean;
  metadata?: Record<string, unknown>;
  tool?: string;
  callID?: string;
  state?: { status: string; input?: unknown; output?: string; error?: string };
  /** Why a step ended. */
  reason?: string;
  tokens?: Tokens;
  cost?: number;
}

export interface Part extends PartContent {
  id: string;
  sessionID: string;
  messageID: string;
}

export interface Message {
  info: UserMessage | AssistantMessage;
  parts: Part[];
}

export type SessionEvent =
  | { type: 'session.updated' | 'session.deleted'; properties: { info: SessionInfo } }
  | { type: 'session.status'; properties: { status: { type: 'idle' | 'busy' | 'retry' } } }
  | { type: 'session.error'; properties: { error?: { name: string } } }
  | { type: 'message.updated'; properties: { info: Message['info'] } }
  | { type: 'message.part.updated'; properties: { part: Part } }
  | { type: 'permission.asked' | 'question.asked'; properties: { id: string; metadata?: { wakefulInput?: string } } }
  | { type: 'permission.replied' | 'question.replied' | 'question.rejected'; properties: { requestID: string } };

export type OpencodeEvent = SessionEvent & { properties: { sessionID?: string } };

type Request<Data, Options = object> = (options: Options & { throwOnError: true }) => Promise<{ data: Data }>;
type OfSession = { path: { id: string } };

export interface Client {
  session: {
    get: Request<SessionInfo, OfSession>;
    abort: Request<unknown, OfSession>;
    prompt: Request<unknown, OfSession & { body: object }>;
    promptAsync: Request<unknown, OfSession & { body: object }>;
  };
  app: { agents: Request<{ name: string; permission: Rule[] }[]> };
  tool: { ids: Request<string[]> };
  tui: { showToast: Request<unknown, { body: object }> };
  /** For a route that this client has no method for. */
  _client: { patch: Request<unknown, { url: string; body: object; headers: object }> };
}

export interface PluginInput {
  client: Client;
  directory: string;
  /** `/` outside a repository. */
  worktree: string;
}

export interface Config {
  shell?: string;
  command?: Record<string, { template: string; description: string }>;
}

export interface PermissionRequest {
  permission: string;
  patterns: string[];
  /** What the answer "always" allows from then on. */
  always: string[];
  metadata: object;
}

export interface ToolContext {
  sessionID: string;
  callID: string;
  agent: string;
  abort: AbortSignal;
  /** Applies the agent's permission rules, and asks the user where they say so. Throws unless the call may run. */
  ask(request: PermissionRequest): Promise<void>;
}

export interface ToolDefinition {
  description: string;
  args: object;
  execute(input: unknown, context: ToolContext): Promise<string>;
}

type Hook<Input, Output = unknown> = (input: Input & { sessionID: string }, output: Output) => Promise<void>;

export interface Hooks {
  tool: Record<string, ToolDefinition>;
  config(config: Config): Promise<void>;
  event(input: { event: OpencodeEvent }): Promise<void>;
  dispose(): Promise<void>;
  'chat.message': Hook<object, { message: UserMessage; parts: Part[] }>;
  'chat.params': Hook<{ agent: string; message: UserMessage }>;
  'command.execute.before': Hook<{ command: string; arguments: string }>;
  'tool.definition'(input: { toolID: string }, output: { description: string; jsonSchema?: object }): Promise<void>;
  'tool.execute.before': Hook<{ tool: string; callID: string }, { args: unknown }>;
  'tool.execute.after': Hook<object>;
  'experimental.chat.messages.transform'(input: object, output: { messages: Message[] }): Promise<void>;
  'experimental.session.compacting': Hook<object>;
  'experimental.text.complete': Hook<object, { text: string }>;
}

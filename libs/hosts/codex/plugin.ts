// A hook that is late is skipped. A prompt's may wait for the service to start.
const HOOK_TIMEOUT_S = 30;
// As near to for ever as a timer goes: 23 days. A person may be asked in such a hook, or a hold waited out.
const LONG_TIMEOUT_S = 2_000_000;
// Past this, Codex moves a hook's context to a file. It allows no more.
const MAX_CONTEXT_TOKENS = 10_000;

export const SERVER = 'wakeful';
export const NAMESPACE = `mcp__${SERVER}`;

/** What Codex puts before the names of this plugin's tools. */
export const TOOL_PREFIX = `${NAMESPACE}__`;

/** Its own tools, as hooks name them. With these, a `tool` pattern in the wrong letter case is found before any call. */
export const BUILT_IN_TOOLS = ['Bash', 'apply_patch', 'spawn_agent', 'update_plan', 'view_image', 'write_stdin'];

/** The tool that hooks call. It is not listed, so the model cannot. */
export const HOOK_TOOL = 'hook';

/** Codex's counts for one call of a model. The cached and written tokens are parts of the input. */
export interface TokenUsage {
  input_tokens: number;
  output_tokens: number;
  cached_input_tokens?: number;
  cache_write_input_tokens?: number;
}

interface CommonFields {
  /** The id of the plugin whose hook this is. */
  plugin: string;
  /** The root's thread, in a sub-agent's hook too. */
  session_id: string;
  turn_id: string;
  cwd: string;
  /** Null for a thread that Codex does not save. */
  transcript_path: string | null;
}

interface CallFields {
  tool_name: string;
  tool_use_id: string;
}

interface OwnFields {
  UserPromptSubmit: { prompt: string; permission_mode: string };
  PreModelRequest: { kind: string; attempt_number: number };
  PostModelRequest: { model: string; token_usage: TokenUsage | null };
  PreToolUse: CallFields & { tool_input: unknown; permission_mode: string };
  PermissionRequest: Record<never, never>;
  PostToolUse: CallFields & { tool_response: unknown };
  Stop: { last_assistant_message: string | null };
  Interrupt: Record<never, never>;
}

type HookName = keyof OwnFields;

export type Hook<Name extends HookName = HookName> = {
  [One in Name]: CommonFields & OwnFields[One] & { hook_event_name: One };
}[Name];

/** What a hook prints. */
export type Answer = { systemMessage?: string; [field: string]: unknown } | undefined;

const COMMON_FIELDS = ['hook_event_name', 'session_id', 'turn_id', 'cwd', 'transcript_path'];

// A hook fails if it names a field that its event lacks, so only those that are always there can be asked for.
const FIELDS: { [Name in HookName]: (keyof OwnFields[Name])[] } = {
  UserPromptSubmit: ['prompt', 'permission_mode'],
  PreModelRequest: ['kind', 'attempt_number'],
  PostModelRequest: ['model', 'token_usage'],
  PreToolUse: ['tool_name', 'tool_use_id', 'tool_input', 'permission_mode'],
  // It only notes who asks. An answer with a decision would take the user's place.
  PermissionRequest: [],
  PostToolUse: ['tool_name', 'tool_use_id', 'tool_response'],
  Stop: ['last_assistant_message'],
  Interrupt: [],
};

const SETTINGS: Partial<Record<HookName, object>> = {
  UserPromptSubmit: { additionalContextLimit: MAX_CONTEXT_TOKENS },
  PreModelRequest: { timeout: LONG_TIMEOUT_S },
  // Codex would else run every call unchecked once the server has died.
  PreToolUse: { timeout: LONG_TIMEOUT_S, additionalContextLimit: MAX_CONTEXT_TOKENS, onFailure: 'block' },
  PostToolUse: { additionalContextLimit: MAX_CONTEXT_TOKENS },
  Stop: { timeout: LONG_TIMEOUT_S },
  // The most that Codex allows.
  Interrupt: { timeout: 3 },
};

/**
 * The plugin's files, by their path. `id` is as in Codex's config, and `command` runs its server. Codex's trust in the
 * hooks lasts only until one of these files changes.
 */
export function pluginFiles(id: string, [command, ...args]: string[]): Record<string, object> {
  // A call to the running server, where a command would start a process for every step.
  const hooks = (Object.keys(FIELDS) as HookName[]).map((name) => {
    const fields = Object.fromEntries([...COMMON_FIELDS, ...FIELDS[name]].map((field) => [field, `\${${field}}`]));
    const call = { type: 'mcp_tool', server: SERVER, tool: HOOK_TOOL, input: { plugin: id, ...fields } };
    return [name, [{ hooks: [{ ...call, timeout: HOOK_TIMEOUT_S, ...SETTINGS[name] }] }]];
  });
  // Codex would else begin a turn without the tools, if the server is slow to start.
  const server = { command, args, required: true, tool_timeout_sec: LONG_TIMEOUT_S };

  return {
    '.codex-plugin/plugin.json': { name: 'wakeful', description: 'Watches and tree monitors' },
    '.mcp.json': { mcpServers: { [SERVER]: server } },
    'hooks/hooks.json': { hooks: Object.fromEntries(hooks) },
  };
}

import { PRINT_REPORT } from './exit-report.ts';

const SERVER = 'plugin:wakeful:wakeful';
// As near to for ever as a timer goes: 23 days.
const WAITER_TIMEOUT_S = 2_000_000;
// A hook that is late is skipped. A prompt's may wait for the service to start.
const HOOK_TIMEOUT_S = 30;
// A gate that is skipped lets its call through. Its model may take `monitor.llm_call_timeout`, which is at most an hour.
const GATE_TIMEOUT_S = 4_000;
const REPORT_SCRIPT = 'hooks/report.sh';

/** What Claude Code puts before the names of this plugin's tools. */
export const TOOL_PREFIX = 'mcp__plugin_wakeful_wakeful__';

/** Its own tools, as hooks name them. With these, a `tool` pattern in the wrong letter case is found before any call. */
export const BUILT_IN_TOOLS = (
  'Agent AskUserQuestion Bash CronCreate CronDelete CronList Edit EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree ' +
  'Glob Grep ListAgents Monitor NotebookEdit Read ReportFindings ScheduleWakeup SendMessage Skill TaskCreate TaskGet ' +
  'TaskList TaskStop TaskUpdate TodoWrite ToolSearch WebFetch WebSearch Workflow Write'
).split(' ');

/** The tool that hooks call. It is not listed, so the model cannot. */
export const HOOK_TOOL = 'hook';

const COMMON_FIELDS = ['hook_event_name', 'session_id', 'transcript_path', 'cwd', 'agent_id', 'agent_type'] as const;

const FIELDS = {
  UserPromptSubmit: ['prompt', 'source'],
  PreToolUse: ['tool_name', 'tool_input', 'tool_use_id'],
  // These two only note who asks. An answer with a decision would take the user's place.
  PermissionRequest: [],
  Elicitation: [],
  PostToolUseFailure: ['tool_use_id'],
  PostToolBatch: ['tool_calls'],
  SubagentStart: [],
  SubagentStop: [],
  MessageDisplay: ['delta', 'index', 'final'],
  Stop: ['last_assistant_message'],
  StopFailure: [],
  Interrupt: [],
  Notification: [],
  ConfigChange: ['file_path'],
  SessionEnd: [],
} as const;

type HookName = keyof typeof FIELDS;
type Field = (typeof COMMON_FIELDS)[number] | (typeof FIELDS)[HookName][number];

/** Each field comes as text: JSON for what is not a string, and empty for what is absent. */
export type Hook = Record<Field, string> & { hook_event_name: HookName };

// At a quit the server has gone before SessionEnd, and has ended the conversation by itself.
const MATCHERS: Partial<Record<HookName, string>> = { Notification: 'idle_prompt', SessionEnd: 'clear|resume' };

// A sub-agent waits out a hold in PostToolBatch.
const TIMEOUTS_S: Partial<Record<HookName, number>> = {
  PreToolUse: GATE_TIMEOUT_S,
  Stop: GATE_TIMEOUT_S,
  PostToolBatch: WAITER_TIMEOUT_S,
};

// The hooks that start a waiter. SessionStart cannot, since Claude Code waits there even for a background hook.
// Interrupt cannot, since the terminal ignores the exit of its hooks.
const ARMS_WAITER: HookName[] = ['UserPromptSubmit', 'Stop'];

/** The plugin's files, by their path. `command` is the program and arguments that run the launcher of `wakeful`. */
export function pluginFiles([command, ...args]: string[], version: string): Record<string, object | string> {
  const waiter = {
    type: 'command',
    command,
    args: [...args, 'claude-code', 'wait'],
    asyncRewake: true,
    timeout: WAITER_TIMEOUT_S,
    rewakeMessage: 'Wakeful:',
    rewakeSummary: 'A message from Wakeful',
  };

  const report = { type: 'command', command: '/bin/sh', args: [`\${CLAUDE_PLUGIN_ROOT}/${REPORT_SCRIPT}`] };

  // A call to the running server, where a command would start a process for every step.
  const hooks = (Object.keys(FIELDS) as HookName[]).map((name) => {
    const input = Object.fromEntries([...COMMON_FIELDS, ...FIELDS[name]].map((field) => [field, `\${${field}}`]));
    const timeout = TIMEOUTS_S[name] ?? HOOK_TIMEOUT_S;
    const call = { type: 'mcp_tool', server: SERVER, tool: HOOK_TOOL, input, timeout };
    const group = { matcher: MATCHERS[name], hooks: ARMS_WAITER.includes(name) ? [call, waiter] : [call] };
    return [
      name,
      name === 'SessionEnd' ? [group, { matcher: 'other|prompt_input_exit|logout', hooks: [report] }] : [group],
    ];
  });

  // No other hook can speak if the server cannot be started.
  const start = { type: 'command', command, args: [...args, '--session-start'], timeout: HOOK_TIMEOUT_S };
  // Under -p, what that hook says is not shown. So it is said again at the exit.
  const find = `${[command, ...args].map((word) => `"${word}"`).join(' ')} --find >/dev/null`;
  const env = { WAKEFUL_HOST_PWD: `\${PWD:-}` };

  return {
    '.claude-plugin/plugin.json': { name: 'wakeful', version, description: 'Watches and tree monitors' },
    '.mcp.json': {
      mcpServers: { wakeful: { command, args: [...args, 'claude-code', 'serve'], env, alwaysLoad: true } },
    },
    'hooks/hooks.json': { hooks: { SessionStart: [{ hooks: [start] }], ...Object.fromEntries(hooks) } },
    [REPORT_SCRIPT]: `(\n${PRINT_REPORT}) && ${find}\n`,
  };
}

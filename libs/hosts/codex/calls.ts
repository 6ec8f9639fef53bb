import { type AskUser, type Call, checksOf } from '../core/checks.ts';
import { describeQuestion } from '../core/dialogs.ts';
import type { HostedAgent, HostedConversation, ToolResult } from '../core/index.ts';
import { refused, runsCommands } from '../core/watch-tools.ts';
import type { Daemon } from './daemon.ts';
import { type Hook, TOOL_PREFIX } from './plugin.ts';
import { placeOfWatch, readSandbox } from './sandbox.ts';
import { objectionTo } from './shell-rules.ts';
import { readShellSettings, type ShellSettings } from './shell-settings.ts';
import type { Thread } from './thread.ts';

const MAX_REMEMBERED = 1_000;
const CANNOT_WAKE = 'Nothing could wake you in this session, so it has no watches. Use the shell.';

export const NO_HOOKS =
  "Wakeful's hooks did not run for this call, so nothing could wake you, and nothing guards this session. " +
  'Tell the user to run: wakeful doctor';

export interface CallSurroundings {
  conversation: HostedConversation;
  daemon: Daemon | undefined;
  isOneShot: boolean;
  /** Resolves with whether the user agrees. */
  confirm(text: string, signal: AbortSignal): Promise<boolean>;
}

/** Under the approval policy "never", Codex answers every question itself. */
export function canAsk({ permission_mode: mode }: { permission_mode?: string }): boolean {
  return mode !== 'bypassPermissions';
}

export function callOf({ tool_name: name, tool_use_id: callId, tool_input: input, cwd }: Hook<'PreToolUse'>): Call {
  const { command } = Object(input);
  if (name === 'Bash') return { name, callId, input: { command, workdir: cwd } };

  // Codex calls a patch a command, and a gate would read its lines as a script.
  return { name, callId, input: name === 'apply_patch' ? { patch: command } : input };
}

/** Judges each call as its hook comes, and runs those of Wakeful's own tools that passed. */
export class Calls {
  readonly #surroundings: CallSurroundings;
  /** By call id. Only a tool that runs commands has `settings`. */
  readonly #passed = new Map<string, { approved: boolean; settings?: ShellSettings }>();

  constructor(surroundings: CallSurroundings) {
    this.#surroundings = surroundings;
  }

  /** Gives the reason that it must not run, if there is one. Nothing here ever allows a call. */
  async judge(thread: Thread, hook: Hook<'PreToolUse'>, meta: unknown): Promise<string | undefined> {
    const { conversation, daemon, isOneShot, confirm } = this.#surroundings;
    const { agent, signal } = thread;
    const call = callOf(hook);
    const ownName = call.name.startsWith(TOOL_PREFIX) ? call.name.slice(TOOL_PREFIX.length) : '';

    let settings: ShellSettings | undefined;
    if (runsCommands(ownName)) {
      if (!daemon || !thread.isSaved) return CANNOT_WAKE;
      settings = await readShellSettings(await daemon.connect(), thread.id, thread.limits);
    }
    const command = ownName === 'MonitorInput' ? agent.commandOfInput(call) : String(Object(call.input).command);
    const objection = settings && (await objectionTo({ tool: call.name, command, ...readSandbox(meta) }, settings));
    if (objection?.decision === 'deny') return objection.reason;

    const ask: AskUser = (question) => confirm(describeQuestion(question).join('\n'), signal);
    const askUser = !isOneShot && canAsk(hook) ? ask : undefined;
    const verdict = await checksOf(conversation, agent, askUser, !isOneShot).checkCall(call, signal);
    if (!verdict.runs) return verdict.reason;

    if (objection && !verdict.approved) {
      const isFromSubAgent = agent !== conversation.root;
      const question = { message: objection.reason, call: { ...call, input: { command } }, isFromSubAgent };
      const agrees = askUser && (await whileWaiting(agent, askUser(question)));
      if (!agrees) return `${objection.reason} Nobody has agreed, so this call was not run.`;
    }

    if (ownName) this.#passed.set(call.callId, { approved: verdict.approved, settings });
    if (this.#passed.size > MAX_REMEMBERED) this.#passed.delete(this.#passed.keys().next().value ?? '');
    return undefined;
  }

  /** The limits are read again, since the user may have changed them while Codex asked about the call. */
  async run(thread: Thread, call: Call, meta: unknown): Promise<ToolResult> {
    const passed = this.#passed.get(call.callId);
    if (!passed) return refused(NO_HOOKS);

    this.#passed.delete(call.callId);
    thread.agent.setWaiting(false);
    const place = passed.settings && placeOfWatch(readSandbox(meta), thread.limits, passed.settings);
    return thread.agent.callTool({ ...call, ...place, approved: passed.approved });
  }
}

function whileWaiting<Answer>(agent: HostedAgent, answer: Promise<Answer>): Promise<Answer> {
  agent.setWaiting(true);
  return answer.finally(() => agent.setWaiting(false));
}

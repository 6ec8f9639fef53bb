// Codex saves each thread as a "rollout": JSON Lines of what the model was sent and what came of it. The adapter follows
// one as it grows, and `replay` reads it afterwards.

import { z } from 'zod';
import type { Activity } from '../core/index.ts';
import type { TokenUsage } from './plugin.ts';

const MAX_CALLS = 1_000;
/** The tool of "code mode", whose input is a script that calls the other tools, and the one that waits for it. */
const SCRIPT_TOOLS = ['exec', 'wait'];
const SHELL_TOOLS = ['exec_command', 'shell_command', 'shell'];
const STILL_RUNS = /^Process running with session ID/m;
const EXIT_CODE = /(?:^Process exited with code |^Exit code: |"exit_code":)(-?\d+)/m;
const FAILURE = /^(?:unsupported call|failed to|unable to|aborted|Script (?:failed|error))/i;

const text = z.string().nullish();
const tokens = z.number().nonnegative();
const parts = z.union([z.string(), z.array(z.object({ text }))]).nullish();

export const usageSchema = z.object({
  input_tokens: tokens,
  output_tokens: tokens,
  cached_input_tokens: tokens.optional(),
  cache_write_input_tokens: tokens.optional(),
});

/** The kinds of line that tell what an agent did. Any other fails to parse, or has no effect. */
const stepSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message'), role: z.string(), content: parts }),
  z.object({
    type: z.literal(['function_call', 'custom_tool_call']),
    call_id: z.string(),
    name: z.string(),
    namespace: text,
    arguments: text,
    input: text,
  }),
  z.object({
    type: z.literal(['function_call_output', 'custom_tool_call_output']),
    call_id: z.string(),
    output: parts,
  }),
  z.object({
    type: z.literal('item_completed'),
    item: z.object({
      type: z.literal(['CommandExecution', 'McpToolCall', 'FileChange']),
      id: z.string(),
      status: z.string(),
      command: z.array(z.string()).optional(),
      aggregated_output: text,
      server: text,
      tool: text,
      arguments: z.unknown().optional(),
      result: z.object({ content: parts, isError: z.boolean().nullish() }).nullish(),
      error: z.object({ message: text }).nullish(),
      changes: z.record(z.string(), z.unknown()).optional(),
      stdout: text,
      stderr: text,
    }),
  }),
]);

const headerSchema = z.object({
  type: z.literal('session_meta'),
  timestamp: z.string(),
  payload: z.object({
    id: z.string(),
    cwd: text,
    /** The root's thread. */
    session_id: text,
    parent_thread_id: text,
    agent_role: text,
    agent_path: text,
    /** The lines before this one are a copy of the parent's. */
    subagent_history_start_ordinal: z.number().nullish(),
  }),
});

type Step = z.output<typeof stepSchema>;
type Item = Extract<Step, { type: 'item_completed' }>['item'];
type Call = Extract<Activity, { type: 'tool_call' }>;

export type Header = z.output<typeof headerSchema>['payload'] & { startsAt: number };

/** What the first line of a rollout says of its thread. */
export function headerOf(line: unknown): Header | undefined {
  const { data } = headerSchema.safeParse(line);
  return data && { ...data.payload, startsAt: Date.parse(data.timestamp) };
}

/** Whether a payload is the last of its turn. */
export function endsTurn({ type }: { type?: unknown }): boolean {
  return type === 'task_complete' || type === 'turn_aborted';
}

export function usageOf(usage: TokenUsage, model: string | undefined): Activity {
  return {
    type: 'usage',
    model,
    inputTokens: usage.input_tokens,
    outputTokens: usage.output_tokens,
    cachedInputTokens: usage.cached_input_tokens,
    cacheWriteTokens: usage.cache_write_input_tokens,
  };
}

export function textOf(content: unknown): string {
  const { data } = parts.safeParse(content);
  return typeof data === 'string' ? data : (data ?? []).flatMap((part) => part.text ?? []).join('\n');
}

/** Turns one thread's lines into its answers, calls and results. A call is told of in up to three lines, and given once. */
export class RolloutSteps {
  /** By call id, the tool of each call that has been given, or null once its result has been too. */
  readonly #calls = new Map<string, string | null>();
  /** The script that runs. It is given only if it calls nothing, since its output repeats theirs, a watch's included. */
  #script: { call: Call; hasCalled: boolean } | undefined;

  /** For a call that is known from elsewhere. Gives nothing if it has been given. */
  call(callId: string, tool: string, input: unknown): Activity[] {
    if (this.#script) this.#script.hasCalled = true;
    if (this.#calls.has(callId)) return [];

    this.#calls.set(callId, tool);
    if (this.#calls.size > MAX_CALLS) this.#calls.delete(this.#calls.keys().next().value ?? '');
    return [{ type: 'tool_call', callId, tool, input }];
  }

  /** The same for its result. */
  result(callId: string, output: unknown, isError: boolean): Activity[] {
    if (!this.#calls.get(callId)) return [];

    this.#calls.set(callId, null);
    return [{ type: 'tool_result', callId, output, isError }];
  }

  read(payload: unknown): Activity[] {
    const step = stepSchema.safeParse(payload).data;
    switch (step?.type) {
      case 'message': {
        const said = step.role === 'assistant' && textOf(step.content);
        return said ? [{ type: 'message', role: 'assistant', text: said }] : [];
      }
      case 'function_call':
      case 'custom_tool_call':
        return this.#readCall(step);
      case 'function_call_output':
      case 'custom_tool_call_output':
        return this.#readOutput(step.call_id, textOf(step.output));
      case 'item_completed':
        return this.#readItem(step.item);
      default:
        return [];
    }
  }

  /** Tools are named as hooks name them, so that one monitor fits a live run and its replay. */
  #readCall({ call_id: callId, name, namespace, ...given }: Extract<Step, { name: string }>): Activity[] {
    const input = given.input ?? parseArguments(given.arguments ?? '');
    if (namespace?.startsWith('mcp__')) return this.call(callId, `${namespace}__${name}`, input);
    if (name === 'apply_patch') return this.call(callId, name, { patch: input });

    if (SHELL_TOOLS.includes(name)) {
      const { cmd, command = cmd, workdir } = Object(input);
      return this.call(callId, 'Bash', { command, workdir });
    }
    if (!SCRIPT_TOOLS.includes(name)) return this.call(callId, name, input);

    if (name === 'exec') this.#script = { call: { type: 'tool_call', callId, tool: 'code', input }, hasCalled: false };
    return [];
  }

  #readOutput(callId: string, output: string): Activity[] {
    // What follows is the command's own, and may say anything.
    const [head = ''] = output.split(/^Output:$/m, 1);
    const exitCode = EXIT_CODE.exec(head)?.[1];

    if (this.#script?.call.callId === callId) {
      const { call, hasCalled } = this.#script;
      this.#script = undefined;
      return hasCalled ? [] : [call, { type: 'tool_result', callId, output, isError: FAILURE.test(head) }];
    }

    const tool = this.#calls.get(callId) ?? '';
    // A command that has not ended has not succeeded. Its item comes when it has.
    if (tool === 'Bash' && STILL_RUNS.test(head)) return [];

    // Had one of these run, an item or an exit code would have said how it went.
    const neverRan = tool === 'Bash' || tool === 'apply_patch';
    return this.result(callId, output, exitCode ? exitCode !== '0' : neverRan || FAILURE.test(head));
  }

  #readItem(item: Item): Activity[] {
    const [tool, input, output] = describeItem(item);
    const isError = item.status !== 'completed' || item.result?.isError === true;
    return [...this.call(item.id, tool, input), ...this.result(item.id, output, isError)];
  }
}

function describeItem(item: Item): [tool: string, input: unknown, output: string] {
  switch (item.type) {
    case 'CommandExecution':
      return ['Bash', { command: item.command?.at(-1) }, item.aggregated_output ?? ''];
    case 'McpToolCall':
      return [`mcp__${item.server}__${item.tool}`, item.arguments, item.error?.message ?? textOf(item.result?.content)];
    case 'FileChange': {
      const changes = Object.entries(item.changes ?? {}).map(([path, change]) => ({ path, ...Object(change) }));
      return ['apply_patch', { changes }, `${item.stdout ?? ''}${item.stderr ?? ''}`];
    }
  }
}

/** A model may write anything there. */
function parseArguments(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return json;
  }
}

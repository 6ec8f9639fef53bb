import { z } from 'zod';
import { NAMESPACE } from '../../../../libs/hosts/codex/plugin.ts';
import {
  endsTurn,
  type Header,
  RolloutSteps,
  textOf,
  usageOf,
  usageSchema,
} from '../../../../libs/hosts/codex/rollout.ts';
import { AUTOMATIC } from '../../../../libs/shared/contract/automatic-message.ts';
import type { TreeEvent } from '../../../../libs/shared/contract/events.ts';
import { asksPerson, roleOf } from '../person.ts';

const countsSchema = z.object({ last_token_usage: usageSchema, total_token_usage: usageSchema });

export const lineSchema = z.object({
  timestamp: z.iso.datetime({ offset: true }),
  ordinal: z.number().optional(),
  type: z.string(),
  payload: z.record(z.string(), z.unknown()),
});

export type Line = z.output<typeof lineSchema>;

/** Turns the lines of one thread into events. `parentId` is absent for the root. */
export class Translator {
  readonly #header: Header;
  readonly #parentId: string | undefined;
  readonly #steps = new RolloutSteps();
  #hasStarted = false;
  #isWaiting = false;
  #model: string | undefined;
  /** Newer versions record each call of the model, and still write the running count that older ones had alone. */
  #recordsUsage = false;
  #lastTotal: number | undefined;

  constructor(header: Header, parentId?: string) {
    this.#header = header;
    this.#parentId = parentId;
  }

  translate({ type, payload }: Line): TreeEvent[] {
    if (type === 'turn_context' && typeof payload.model === 'string') this.#model = payload.model;
    if (type === 'token_usage_record' || payload.type === 'token_count') return this.#usageIn(payload);

    const prompt = promptIn(payload);
    if (prompt !== undefined) {
      const role = this.#parentId ? 'system' : roleOf(prompt);
      return [...this.#start(prompt), { type: 'message', role, text: prompt }];
    }

    if (payload.type === 'task_started') return this.#hasStarted ? [{ type: 'agent_state', state: 'running' }] : [];
    if (endsTurn(payload)) {
      this.#isWaiting = false;
      return [...this.#start(), { type: 'agent_state', state: this.#parentId ? 'ended' : 'idle' }];
    }

    const told = ownMessageIn(payload);
    if (told !== undefined) return [...this.#start(), { type: 'message', role: 'system', text: told }];

    const steps = this.#steps.read(payload);
    return steps.length > 0 ? [...this.#start(), ...steps.flatMap((step) => this.#withWaiting(step))] : [];
  }

  #start(task = this.#header.agent_path): TreeEvent[] {
    if (this.#hasStarted) return [];

    this.#hasStarted = true;
    return [{ type: 'agent_started', parentId: this.#parentId, agentType: this.#header.agent_role, task }];
  }

  #withWaiting(step: TreeEvent): TreeEvent[] {
    const wasWaiting = this.#isWaiting;
    this.#isWaiting = step.type === 'tool_call' && asksPerson(step.tool);
    if (this.#isWaiting) return [step, { type: 'agent_state', state: 'waiting' }];
    return wasWaiting ? [{ type: 'agent_state', state: 'running' }, step] : [step];
  }

  #usageIn({ usage, model, info }: Line['payload']): TreeEvent[] {
    const recorded = usageSchema.safeParse(usage).data;
    this.#recordsUsage ||= recorded !== undefined;
    if (recorded) return [...this.#start(), usageOf(recorded, typeof model === 'string' ? model : this.#model)];

    // The count is written again whenever the rate limits change.
    const counts = countsSchema.safeParse(info).data;
    const total = counts && counts.total_token_usage.input_tokens + counts.total_token_usage.output_tokens;
    if (!counts || this.#recordsUsage || total === this.#lastTotal) return [];

    this.#lastTotal = total;
    return [...this.#start(), usageOf(counts.last_token_usage, this.#model)];
  }
}

/** Much else is sent to the model in the user's role, but only a prompt has one of these lines. */
function promptIn({ type, message, item }: Line['payload']): string | undefined {
  if (type === 'user_message') return textOf(message);
  return type === 'item_completed' && Object(item).type === 'UserMessage' ? textOf(Object(item).content) : undefined;
}

/** What Wakeful told the agent. Of a wake, only the line that names the watch: its output is not to be kept. */
function ownMessageIn({
  type,
  role,
  namespace,
  call_id: callId,
  output,
  content,
}: Line['payload']): string | undefined {
  const isWake = type === 'function_call_output' && namespace === NAMESPACE && callId === undefined;
  const text = textOf(isWake ? output : type === 'message' && role !== 'assistant' ? content : undefined);
  if (!text.includes(AUTOMATIC)) return undefined;

  return isWake || text.includes('<untrusted-output>') ? text.split('\n', 1)[0] : text;
}

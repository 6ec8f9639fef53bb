import { randomUUID } from 'node:crypto';
import { AUTOMATIC } from '../../client/automatic-message.ts';
import { isInputTool, MAX_SEND_BACKS, NOT_RUN, whileHeld } from '../../client/gate-rules.ts';
import type { Delivery, GateAnswer, TreeEvent } from '../../client/index.ts';
import { type AgentMessage, describeTermination, ROOT } from './agent-message.ts';
import type { Shared } from './shared.ts';
import { Turn } from './turn.ts';
import {
  isReadTool,
  refused,
  runReadTool,
  sendInput,
  startWatch,
  stopWatch,
  type ToolCall,
  type ToolResult,
  updateWatch,
} from './watch-tools.ts';

const INTERRUPTED = `${NOT_RUN} interrupted you. Read its message before you go on.`;
const FROM_SUB_AGENT = 'The next message is for a sub-agent that has ended.\n';

/** Everything that an agent should read now, as one message. */
export interface Handover {
  id: string;
  text: string;
  /** False if a tree monitor speaks in it, which the user may want to see. */
  isWakesAlone: boolean;
  /** For a host that shows or records them. The news of a lost ending has none. */
  deliveries: Delivery[];
}

export interface TakeOptions {
  /** Leave directives for later. */
  wakesOnly?: boolean;
  /** Leave for later what would make the text longer than this. */
  maxChars?: number;
}

export interface SubAgentOptions {
  id?: string;
  agentType?: string;
  task?: string;
}

/** What an agent does. Its start, its turns and what it is told are reported for it. */
export type Activity = Extract<TreeEvent, { type: 'message' | 'tool_call' | 'tool_result' | 'usage' }>;

/** The root agent or a sub-agent. Only `callTool` and the two that ask gates wait for the service. */
export class HostedAgent {
  readonly id: string;
  readonly #shared: Shared;
  #turn: Turn | undefined;
  #chainDepth = 0;
  #hasTask = false;
  #timesSentBack = 0;
  #isWaiting = false;
  #hasHadSubAgents = false;

  /** @internal */
  constructor(shared: Shared, id: string) {
    this.id = id;
    this.#shared = shared;
    shared.agents.set(id, this);
  }

  get isIdle(): boolean {
    return this.#turn === undefined;
  }

  /** Whether anything waits that should start a turn, or steer one. */
  get hasMail(): boolean {
    return this.#due().some(({ isNote }) => !isNote);
  }

  /**
   * For a turn that no handover began, and for each message of the user's, even one that joins a running turn. Give a
   * prompt that no person wrote the role `system`, or loop rules would take it for a fresh request.
   */
  beginTurn(userText?: string, role: 'user' | 'system' = 'user'): void {
    if (!this.#turn) this.#begin([]);
    if (userText === undefined) return;

    this.#turn?.expectAnswer();
    this.#timesSentBack = 0;
    if (this.id === ROOT) this.#chainDepth = 0;
    if (!this.#hasTask) this.#report({ type: 'agent_started', task: userText });
    this.#hasTask = true;
    this.#report({ type: 'message', role, text: userText });
    this.#shared.ensureService();
  }

  /** Call it between steps, and when idle. An inject is given only when idle. Nothing is ever given twice. */
  take({ wakesOnly = false, maxChars = Number.POSITIVE_INFINITY }: TakeOptions = {}): Handover | undefined {
    const messages: AgentMessage[] = [];
    let text = '';

    for (const message of this.#due()) {
      const longer = `${text}${text && '\n\n'}${message.agentId === this.id ? '' : FROM_SUB_AGENT}${message.text}`;
      if ((wakesOnly && message.kind !== 'wake') || longer.length > maxChars) continue;

      messages.push(message);
      text = longer;
    }

    const mayStartTurn = this.isIdle || wakesOnly;
    if (messages.every(({ isNote }) => isNote && mayStartTurn)) return undefined;
    return this.#handOver(messages, text);
  }

  /**
   * What became of the watches of a resumed conversation, for a host that adds it to the user's prompt. Otherwise `take`
   * gives it, with any other mail or at the next step of a turn.
   */
  takeNote(): Handover | undefined {
    const notes = this.#due().filter(({ isNote }) => isNote);
    return notes.length > 0 ? this.#handOver(notes, notes.map(({ text }) => text).join('\n\n')) : undefined;
  }

  /** The handover is in the transcript, and the model's next call will have it. It begins a turn if none runs. */
  confirm(handoverId: string): void {
    const messages = this.#shared.mailbox.confirm(handoverId);
    if (messages.length === 0) return;

    const depths = messages.filter(({ kind }) => kind === 'wake').map(({ chainDepth }) => chainDepth);
    if (depths.length > 0) this.#chainDepth = Math.max(...depths, this.#turn ? this.#chainDepth : 0);

    if (this.#turn) this.#turn.steer(messages);
    else this.#begin(messages);

    for (const { kind, text, endsWatch } of messages) {
      if (endsWatch) this.#shared.watches.markRead(endsWatch);
      // Of a wake, only the line that names the watch: its output is not to be kept.
      this.#report({ type: 'message', role: 'system', text: kind === 'wake' ? (text.split('\n', 1)[0] ?? '') : text });
    }
  }

  /** Ask just before each tool runs. If there is an answer, give it to the model in place of the tool's result. */
  refusal(): string | undefined {
    const { termination, hold, mailbox, recipientOf } = this.#shared;
    if (termination) return describeTermination(termination);
    if (hold) return whileHeld(hold).message;

    const isInterrupted = mailbox.unread.some(
      (message) => message.kind === 'interrupt' && recipientOf(message) === this,
    );
    return isInterrupted ? INTERRUPTED : undefined;
  }

  /**
   * Ask before each tool runs, if there is no `refusal`. With deny, give the model `message` in place of the result. With
   * ask, show `message` to the user, and run the call only if they agree. A pass leaves the call to the host's own rules.
   */
  async gate(call: Pick<ToolCall, 'name' | 'input' | 'callId'>): Promise<GateAnswer> {
    const { name: tool, callId } = call;
    const hasText = isInputTool(tool) && typeof (call.input as { text?: unknown } | null)?.text === 'string';
    const input = hasText ? { ...(call.input as object), text: this.commandOfInput(call) } : call.input;
    const answer = await this.#shared.askGates({ before: 'tool', callId, tool, input, agentId: this.id });
    const { decision, monitor, message = '' } = answer;
    if (decision === 'pass') return { decision };
    if (message.startsWith(NOT_RUN)) return answer;

    const verdict = decision === 'deny' ? 'denied this call, so it was not run' : 'asks whether this call may run';
    return { ...answer, message: `The monitor "${monitor}" ${verdict}. ${message}` };
  }

  /** What to show your shell's rules for a `MonitorInput` call: its text, with the unended line that it continues. */
  commandOfInput(call: Pick<ToolCall, 'input' | 'callId'>): string {
    return this.#shared.inputs.commandOf(call);
  }

  /** Ask before the root ends its turn. If there is an answer, give it to the model, and let the turn go on. */
  async sendBack(): Promise<string | undefined> {
    const { termination, hold } = this.#shared;
    if (this.id !== ROOT || termination || hold) return undefined;

    const { decision, monitor, message } = await this.#shared.askGates({ before: 'finish' });
    // The service counts too, but it may be out of reach.
    if (decision === 'pass' || ++this.#timesSentBack > MAX_SEND_BACKS) return undefined;

    const text = `${AUTOMATIC} The monitor "${monitor}" says that you have not finished:\n${message}`;
    this.#turn?.expectAnswer();
    this.#report({ type: 'message', role: 'system', text });
    return text;
  }

  /** Runs one of the conversation's `tools`. It never throws. */
  async callTool(call: ToolCall): Promise<ToolResult> {
    const refusal = this.refusal();
    if (refusal) return refused(refusal);

    try {
      const text = isReadTool(call.name)
        ? await runReadTool(this.#shared.link, call.name, call.input)
        : JSON.stringify(await this.#call(call));
      return { text, isError: false };
    } catch (error) {
      return refused((error as Error).message);
    } finally {
      this.#shared.refreshWatches();
    }
  }

  report(activity: Activity): void {
    // A tool call makes this a long turn. Send the held receipts, so that the watch's next wake can steer it.
    if (activity.type === 'tool_call') this.#turn?.release();
    if (activity.type === 'tool_result') this.#shared.inputs.noteResult(activity.callId);
    this.#report(activity);
  }

  /** Says that it waits for a person, or no longer does. No `stalled` rule fires meanwhile. A turn's start or end clears it. */
  setWaiting(isWaiting: boolean): void {
    if (isWaiting === this.#isWaiting || this.#shared.agents.get(this.id) !== this) return;

    this.#isWaiting = isWaiting;
    this.#report({ type: 'agent_state', state: isWaiting ? 'waiting' : this.#turn ? 'running' : 'idle' });
  }

  /** @internal */
  hasHadSubAgents(): boolean {
    return this.#hasHadSubAgents;
  }

  /** True for `NOTHING_TO_REPORT` in a turn of wakes alone. Show the user nothing for it. */
  isSilent(answer: string): boolean {
    return this.#turn?.isSilent(answer) ?? false;
  }

  endTurn(answer?: string): void {
    if (!this.#turn) return;

    if (this.id === ROOT) this.#shared.watches.markAnswered();
    this.#turn.release(answer);
    this.#becomeIdle();
  }

  /** Ends a turn that got no answer. Wakes whose receipts it still holds are `unknown`, so the next tells of a gap. */
  failTurn(): void {
    if (!this.#turn) return;

    this.#turn.fail();
    this.#becomeIdle();
  }

  /** It is running from now on, at this agent's chain depth. */
  startSubAgent({ id = randomUUID(), agentType, task }: SubAgentOptions = {}): HostedAgent {
    const agent = new HostedAgent(this.#shared, id);
    this.#hasHadSubAgents = true;
    agent.#chainDepth = this.#chainDepth;
    agent.#hasTask = task !== undefined;
    agent.#report({ type: 'agent_started', parentId: this.id, agentType, task });
    agent.#turn = new Turn(this.#shared.settle);
    return agent;
  }

  /** For a sub-agent. What waits for it, and its watches' later wakes, go to the root. */
  end(): void {
    const { agents, mailbox, recipientOf, notifyOfMail } = this.#shared;
    this.#turn?.release();
    this.#turn = undefined;
    if (this.id === ROOT || agents.get(this.id) !== this) return;

    mailbox.giveUpUnconfirmed(mailbox.unread.filter((message) => recipientOf(message) === this));
    agents.delete(this.id);
    this.#report({ type: 'agent_state', state: 'ended' });
    notifyOfMail();
  }

  #handOver(messages: AgentMessage[], text: string): Handover {
    return {
      id: this.#shared.mailbox.handOver(messages),
      text,
      isWakesAlone: messages.every(({ kind }) => kind === 'wake'),
      deliveries: messages.flatMap(({ delivery }) => delivery ?? []),
    };
  }

  #due(): AgentMessage[] {
    const { hold, mailbox, recipientOf } = this.#shared;
    if (hold) return [];

    return mailbox.waiting.filter(
      (message) => recipientOf(message) === this && (message.kind !== 'inject' || message.isRelease || this.isIdle),
    );
  }

  #begin(messages: AgentMessage[]): void {
    this.#turn = new Turn(this.#shared.settle, messages);
    this.#timesSentBack = 0;
    this.#isWaiting = false;
    this.#report({ type: 'agent_state', state: 'running' });
  }

  #becomeIdle(): void {
    this.#turn = undefined;
    this.#isWaiting = false;
    this.#report({ type: 'agent_state', state: 'idle' });
    this.#shared.notifyOfMail();
  }

  async #call(call: ToolCall): Promise<object> {
    const { link, watches } = this.#shared;
    if (call.name === 'MonitorStop') return stopWatch(this.#shared, call);
    if (call.name === 'MonitorUpdate') return updateWatch(link, call);
    if (call.name === 'MonitorInput') return this.#sendInput(call);
    if (call.name !== 'Monitor') throw new Error(`Wakeful has no tool named ${JSON.stringify(call.name)}.`);

    const origin = { agentId: this.id, chainDepth: this.#chainDepth, approved: call.approved };
    const receipt = await startWatch(link, call, origin);
    const { description } = call.input as { description: string };
    watches.expect({ monitorId: receipt.monitor_id, agentId: this.id, description, chainDepth: origin.chainDepth + 1 });
    return receipt;
  }

  #sendInput(call: ToolCall): Promise<object> {
    const { link, inputs } = this.#shared;
    const { approved } = call;

    return inputs.send(call, {
      judge: async () => {
        const { decision, message } = await this.gate(call);
        if (decision === 'deny' || (decision === 'ask' && !approved)) throw new Error(message);
      },
      send: (callId) => sendInput(link, { ...call, callId }, { agentId: this.id, approved }),
    });
  }

  #report(event: TreeEvent): void {
    this.#shared.report({ ...event, agentId: this.id });
  }
}

import { type Hold, NOTHING_TO_REPORT, type TerminationResult, type Tool } from '../../client/index.ts';
import { describeTermination } from '../core/agent-message.ts';
import { exitAs } from '../core/exit-code.ts';
import type { FindService, Handover, HostedAgent } from '../core/index.ts';
import { labelOf } from '../core/label.ts';
import { unlessAborted } from '../core/waiting.ts';
import { runsCommands } from '../core/watch-tools.ts';
import { activityOf, textOf } from './activity.ts';
import type { AgentHandle } from './agent-handle.ts';
import { joinConversation } from './join-conversation.ts';
import type { Context, CustomMessage, Message, Pi, ToolCallEvent } from './pi-api.ts';
import { SessionUsage } from './session-usage.ts';
import type { ShellRules } from './shell-rules.ts';
import { piTool } from './tools.ts';
import { UserView } from './user-view.ts';

const NAME = 'wakeful';
const MAX_QUEUED_PROMPTS = 100;
// To quit or change sessions, pi aborts the run and waits until it is idle. A wake at that moment would hold it up.
const COOLDOWN_AFTER_ABORT_MS = 1_000;

/** One session of pi, from its start to its shutdown. */
export class Session {
  readonly handle: AgentHandle;
  readonly usage: SessionUsage;
  readonly #pi: Pi;
  readonly #context: Context;
  readonly #rules: ShellRules;
  readonly #view: UserView;
  /** The ids of the `Monitor` and `MonitorInput` calls that the user has agreed to. */
  readonly #approvedCalls = new Set<string>();
  /** What extensions have sent in the user's name, and the model has yet to read. */
  #automaticPrompts: string[] = [];
  /** Every tool that was ever offered, by name. One that is withdrawn must be registered again, as hidden. */
  readonly #tools = new Map<string, Tool>();
  /** Known to the root alone. A sub-agent meets it at its next step. */
  #hold: Hold | undefined;
  #wasStoppedByHold = false;
  #termination: TerminationResult | undefined;
  #answer = '';
  #cooldownEndsAt = 0;

  constructor(pi: Pi, context: Context, rules: ShellRules, service: FindService) {
    this.#pi = pi;
    this.#context = context;
    this.#rules = rules;

    const { model } = context;
    const id = `pi-${context.sessionManager.getSessionId()}`;
    this.#view = new UserView(context, id);
    this.handle = joinConversation(context, {
      id,
      service,
      folder: context.cwd,
      settings: {
        channel: 'pi',
        // `pi -p` exits after one turn.
        wakeable: context.hasUI,
        attended: context.hasUI,
        label: labelOf(context.cwd, pi.getSessionName()),
        trustWorkspace: context.isProjectTrusted(),
        context: { agentType: 'pi', tools: pi.getActiveTools(), model: model && `${model.provider}/${model.id}` },
      },
      mayWatch: () => rules.allowWatches(),
      askUser: context.hasUI ? (question, signal) => this.#view.ask(question, signal) : undefined,
      onTools: (tools) => this.#offer(tools),
      onTerminate: (result) => this.#terminate(result),
      onWatches: (watches) => this.#view.showWatches(watches),
      onHold: (hold) => {
        this.#hold = hold;
        this.#view.showHold(hold);
      },
      onGuards: (line) => this.#view.tell(line, 'info'),
      onNotice: (text) => this.#view.tell(text, 'warning'),
      onMail: (agent) => this.#wake(agent),
    });
    this.usage = new SessionUsage(context, this.handle);
  }

  /** Whether a prompt may start a turn. */
  async admitsInput({ text, source }: { text: string; source: string }): Promise<boolean> {
    if (source === 'extension') this.#automaticPrompts = [...this.#automaticPrompts.slice(-MAX_QUEUED_PROMPTS), text];
    await this.handle.ready;
    this.#view.explainRefusal();
    return !this.#termination && !this.#hold;
  }

  /** What a resumed agent reads with the user's prompt. A sub-agent has none. */
  async noteForPrompt(): Promise<CustomMessage | undefined> {
    const handover = this.handle.release && (await this.handle.ask('takeNote'));
    return handover && messageOf(handover);
  }

  /** Another extension can start a run with no input. */
  startRun(): void {
    if (this.#termination) this.#context.abort();
  }

  /** A dialog that opens between turns keeps no agent waiting. */
  async noteDialog(isOpen: boolean): Promise<void> {
    await this.handle.ask('setWaiting', isOpen && !this.#context.isIdle());
  }

  /** Before each call of the model. */
  async startStep(): Promise<void> {
    // A dialog that is still open has not stopped the agent.
    await Promise.all([this.handle.ask('setWaiting', false), this.usage.report()]);

    const hold = await this.#unlessRunAborted((signal) => this.handle.checkStep(signal));
    if (!hold) return;

    this.#noteStop(hold);
    this.#context.abort();
  }

  /** Gives the message to keep in its place, if any. */
  async noteMessage(message: Message): Promise<Message | undefined> {
    const { ask } = this.handle;
    const text = textOf(message);

    if (message.role === 'user') await ask('beginTurn', text, this.#takeRoleOf(text));
    const { handover } = (message.customType === NAME ? message.details : {}) as { handover?: string };
    if (handover) await ask('confirm', handover);

    if (message.role === 'assistant') await Promise.all([ask('beginTurn'), ask('setWaiting', false)]);
    await Promise.all(activityOf(message).map((activity) => ask('report', activity)));
    if (message.role !== 'assistant' || typeof message.content !== 'object') return undefined;

    this.#answer = text;
    const isFinal = message.content.every(({ type }) => type !== 'toolCall');
    if (!isFinal || !(await ask('isSilent', text))) return undefined;
    return { ...message, wakefulSilent: true, content: message.content.filter(({ type }) => type !== 'text') };
  }

  async blockTool(event: ToolCallEvent): Promise<object | undefined> {
    if (this.#termination) return { block: true, reason: describeTermination(this.#termination), terminate: true };
    // The gates have seen the call that it stands for.
    if (this.#rules.isDryRun(event)) return undefined;

    const { toolName: name, toolCallId: callId, input } = event;
    this.#approvedCalls.delete(callId);
    const verdict = await this.#unlessRunAborted((signal) => this.handle.checkCall({ name, input, callId }, signal));
    if (!verdict) return { block: true };

    if (verdict.runs) {
      if (verdict.approved && runsCommands(name)) this.#approvedCalls.add(callId);
      return undefined;
    }
    if (verdict.hold) this.#noteStop(verdict.hold);
    return { block: true, reason: verdict.reason, terminate: Boolean(verdict.hold ?? this.#termination) };
  }

  /** Before the turn ends. Gives the message with which a gate sends the agent back to work, if one does. */
  async sendBack(): Promise<CustomMessage | undefined> {
    const content = await this.handle.ask('sendBack');
    return content ? { customType: NAME, content, display: true, details: {} } : undefined;
  }

  /** Between two steps of a turn. pi's own steering queue would give one message a step, and late. */
  async steer(): Promise<CustomMessage | undefined> {
    const handover = await this.handle.ask('take');
    if (!handover) return undefined;

    await this.handle.ask('confirm', handover.id);
    return messageOf(handover);
  }

  async settle(wasAborted: boolean): Promise<void> {
    if (wasAborted) this.#cooldownEndsAt = performance.now() + COOLDOWN_AFTER_ABORT_MS;
    await this.handle.ask('endTurn', this.#answer);
    this.#answer = '';
  }

  /** The slash command. An extension's tool can run one too, but only a person can answer the dialog. */
  async release(): Promise<void> {
    await this.handle.ready;
    const hold = this.#termination ? undefined : this.#hold;
    if (!hold) return this.#view.tell('This session has no hold to release.', 'info');
    if (!this.#context.hasUI || !(await this.#view.confirmRelease(hold))) return;

    await this.handle
      .release?.()
      .catch(({ message }: Error) => this.#view.tell(`The hold could not be released. ${message}`, 'error'));
  }

  async leave(options: { keep: boolean }): Promise<void> {
    const isExit = !this.#context.hasUI && !options.keep;
    if (isExit && this.#termination) exitAs('terminated');
    else if (isExit && (this.#hold || this.#wasStoppedByHold)) exitAs('held');
    await this.usage.close();
    await this.handle.leave(options);
  }

  /** No person wrote an extension's prompt, or a sub-agent's. */
  #takeRoleOf(prompt: string): 'user' | 'system' {
    const index = this.#automaticPrompts.indexOf(prompt);
    if (index !== -1) this.#automaticPrompts.splice(index, 1);
    return index === -1 && this.handle.release ? 'user' : 'system';
  }

  /** pi waits for its handlers, so Escape would otherwise wait for a gate's model, or for a release. */
  async #unlessRunAborted<T>(check: (signal?: AbortSignal) => Promise<T>): Promise<T | undefined> {
    const { signal } = this.#context;
    if (signal?.aborted) return undefined;

    try {
      return await (signal ? unlessAborted(signal, check(signal)) : check());
    } catch (error) {
      if (signal?.aborted) return undefined;
      throw error;
    }
  }

  #noteStop({ monitor, message }: Hold): void {
    // A sub-agent's stderr is read by a model, so it does not say how to release.
    if (!this.handle.release && !this.#wasStoppedByHold) {
      this.#view.tell(
        `This sub-agent stops: the monitor "${monitor}" has put its conversation on hold. ${message}`,
        'error',
      );
    }
    this.#wasStoppedByHold = true;
  }

  #wake(agent: HostedAgent): void {
    const mayWake = agent.isIdle && this.#context.isIdle() && performance.now() > this.#cooldownEndsAt;
    const handover = mayWake && this.#context.hasUI && agent.id === this.handle.address.agentId && agent.take();
    if (handover) this.#pi.sendMessage(messageOf(handover), { triggerTurn: true });
  }

  #offer(tools: Tool[]): void {
    for (const tool of tools) this.#tools.set(tool.name, tool);
    for (const tool of this.#tools.values()) {
      const isOffered = tools.includes(tool);
      this.#pi.registerTool(piTool(tool, this.handle, this.#rules, this.#approvedCalls, isOffered));
    }
  }

  #terminate(result: TerminationResult): void {
    if (this.#termination) return;

    const content = describeTermination(result);
    this.#termination = result;
    this.#context.abort();
    this.#pi.sendMessage(
      { customType: NAME, content, display: true, details: { terminated: result } },
      { triggerTurn: false },
    );
    this.#view.showTermination(result);
  }
}

/** For the model alone. pi leaves an empty answer out, and its wake would seem to be waiting for one still. */
export function withSilentAnswer(message: Message): Message {
  if (!message.wakefulSilent || typeof message.content !== 'object') return message;
  return { ...message, content: [...message.content, { type: 'text', text: NOTHING_TO_REPORT }] };
}

function messageOf({ id, text, isWakesAlone }: Handover): CustomMessage {
  return { customType: NAME, content: text, display: !isWakesAlone, details: { handover: id } };
}

import { AUTOMATIC } from '../../client/automatic-message.ts';
import type { Hold } from '../../client/index.ts';
import { describeDirectives, describeTermination } from '../core/agent-message.ts';
import { type HostedAgent, HostedConversation, type ToolResult } from '../core/index.ts';
import { labelOf } from '../core/label.ts';
import { releaseAndAwaitMail } from '../core/typed-release.ts';
import { refused, runsCommands } from '../core/watch-tools.ts';
import { Calls } from './calls.ts';
import { HOLD_NOTIFICATION, SessionHold } from './hold.ts';
import { isAwaitedCall, judgeCall } from './judge-call.ts';
import type { Launch } from './launch.ts';
import type { OneShot } from './one-shot.ts';
import { BUILT_IN_TOOLS, type Hook } from './plugin.ts';
import { Prompts } from './prompts.ts';
import type { SandboxedCalls } from './sandbox/sandboxed-calls.ts';
import { Transcripts } from './transcripts.ts';
import type { Waiters } from './waiter.ts';
import type { WatchPermissions } from './watch-permissions.ts';

// Claude Code moves a hook's context to a file past 10,000 characters. What the waiter prints has no such limit.
const MAX_CONTEXT_CHARS = 9_500;
const HANDOVER_MARK = /\[wakeful ([0-9a-f]{8})\]/g;
const PLUGINS_OWN_VARIABLE = /^CLAUDE_(PLUGIN|CODE_MESSAGING)_/;
const RELEASED =
  `${AUTOMATIC} A monitor held this conversation, and a person has released it. ` +
  'Do not end your turn because of that hold: go on with your task.';

/** What a hook prints. */
export type Answer = { systemMessage?: string; [field: string]: unknown } | undefined;

/** The plugin's state that is shared by all its sessions, and so survives a `/clear`. */
export interface PluginContext {
  launch: Launch;
  project: string;
  permissions: WatchPermissions;
  sandboxedCalls: SandboxedCalls;
  waiters: Waiters | undefined;
  oneShot: OneShot | undefined;
  onTools(): void;
  onGuards(line: string): void;
  onNotice(text: string): void;
}

/** One session of Claude Code, as its hooks tell of it. Each method gives the hook's answer. */
export class Session {
  readonly id: string;
  readonly conversation: HostedConversation;
  readonly #plugin: PluginContext;
  readonly #hold: SessionHold;
  readonly #calls = new Calls();
  readonly #transcripts = new Transcripts(
    (title) => void this.conversation.setLabel(labelOf(this.#plugin.project, title)),
  );
  readonly #prompts = new Prompts();
  #hasHadPrompt = false;

  constructor(id: string, plugin: PluginContext, unguarded: string | null = null) {
    const { launch, project, onTools, onGuards, onNotice } = plugin;
    const conversationId = `claude-code-${id}`;
    this.id = id;
    this.#plugin = plugin;
    this.conversation = new HostedConversation({
      id: conversationId,
      folder: project,
      allTools: true,
      settings: {
        channel: 'claude-code',
        label: labelOf(project),
        wakeable: !launch.isOneShot,
        attended: launch.canAsk,
        unguarded,
        // Claude Code loads plugins only where it would also run the folder's own hooks.
        trustWorkspace: launch.trustsProject,
        context: { agentType: 'claude-code', tools: BUILT_IN_TOOLS },
      },
      onTools,
      onGuards,
      onNotice,
      onMail: () => this.offerMail(),
      onHold: () => this.offerMail(),
      // A one-shot run is told as it is stopped.
      onTerminate: (result) => plugin.oneShot ?? onNotice(describeTermination(result)),
    });
    this.#hold = new SessionHold(conversationId, this.conversation, !launch.isOneShot);
  }

  /** Gives the root's mail to the waiter, unless a running tool's hook is sure to come and take it. */
  offerMail(): void {
    const { root } = this.conversation;
    const { waiters } = this.#plugin;
    if (!waiters?.isArmed || this.#calls.isRunningTool(root)) return;

    // No hook comes while the root is idle. The waiter brings a prompt, which is blocked with the notice of the hold.
    if (root.isIdle && this.#hold.claimNotice()) waiters.wake(HOLD_NOTIFICATION);

    const handover = root.take({ wakesOnly: !root.isIdle });
    if (handover) waiters.wake(`${handover.text}\n[wakeful ${handover.id}]`);
  }

  async answer(hook: Hook, signal: AbortSignal): Promise<Answer> {
    const { root, ready } = this.conversation;
    if (!hook.agent_id) this.#transcripts.follow(hook.transcript_path, root);

    switch (hook.hook_event_name) {
      case 'UserPromptSubmit':
        await ready;
        return this.#beginTurn(hook);
      case 'PreToolUse':
        return this.#beginCall(hook);
      case 'PermissionRequest':
      case 'Elicitation':
        return void this.#prompts.open(this.#agentOf(hook));
      case 'PostToolUseFailure':
        return void this.#calls.fail(hook.tool_use_id);
      case 'PostToolBatch':
        return this.#endStep(hook, signal);
      case 'Stop':
        return hook.agent_id ? void this.#endTurn(hook) : this.#finish(hook, signal);
      case 'SubagentStart':
        return void this.#agentOf(hook);
      case 'MessageDisplay': {
        const isSilent = !hook.agent_id && hook.index === '0' && hook.final === 'true' && root.isSilent(hook.delta);
        return isSilent ? specific(hook, { displayContent: '' }) : undefined;
      }
      default:
        return void this.#endTurn(hook);
    }
  }

  async callTool(name: string, input: unknown, callId: string): Promise<ToolResult> {
    const call = this.#calls.open.get(callId);
    if (!call)
      return refused("Wakeful's hooks did not run for this call, so nothing could wake you. Are hooks turned off?");

    const problem = name === 'Monitor' && this.#plugin.waiters?.problem;
    if (problem) return refused(`Nothing could wake you, so no watch was started (${problem}). Tell the user.`);

    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !PLUGINS_OWN_VARIABLE.test(name)));
    const toolCall = { name, input, callId, workdir: call.cwd, env, approved: call.wasAsked };
    if (!runsCommands(name)) return call.agent.callTool(toolCall);
    return this.#plugin.sandboxedCalls.call(call.agent, toolCall, this.#plugin.permissions.sandbox(call.cwd));
  }

  close(flushMs?: number): Promise<void> {
    this.#transcripts.close();
    this.#prompts.close();
    return this.conversation.close({ flushMs });
  }

  async #beginTurn(hook: Hook): Promise<Answer> {
    const { prompt, source } = hook;
    const { root, termination, hold } = this.conversation;
    if (termination) return this.#block(describeTermination(termination));

    const isUsers = source !== 'system' && !prompt.startsWith('<task-notification>');
    if (hold && !(isUsers && this.#hold.isRelease(prompt))) {
      if (!isUsers) this.#hold.keep(prompt);
      return this.#block(this.#hold.show(hold));
    }
    if (hold) return this.#release(hook);

    const kept = this.#hold.takeKept();
    this.#confirmHandoversIn(`${kept}${prompt}`);
    root.beginTurn(isUsers ? prompt : undefined);

    // No waiter runs before the first prompt, so the wakes of a resumed session have waited for this one.
    const handover = this.#hasHadPrompt ? root.takeNote() : root.take({ maxChars: MAX_CONTEXT_CHARS });
    this.#hasHadPrompt = true;
    if (handover) root.confirm(handover.id);

    const additionalContext = [handover?.text, kept].filter(Boolean).join('\n\n');
    return additionalContext ? specific(hook, { additionalContext }) : undefined;
  }

  /** The waiter's output comes back as a prompt, which is the proof that it is in the transcript. */
  #confirmHandoversIn(prompt: string): void {
    for (const [, handover = ''] of prompt.matchAll(HANDOVER_MARK)) this.conversation.root.confirm(handover);
  }

  async #release(hook: Hook): Promise<Answer> {
    const { root } = this.conversation;
    // Begin first, or the waiter would start a second turn with the news of the release.
    root.beginTurn();
    try {
      await releaseAndAwaitMail(this.conversation);
    } catch (error) {
      root.endTurn();
      return this.#block(`The hold could not be released. ${(error as Error).message}`);
    }

    const kept = this.#hold.takeKept();
    this.#confirmHandoversIn(kept);
    const handover = root.take({ maxChars: MAX_CONTEXT_CHARS });
    if (handover) root.confirm(handover.id);
    return specific(hook, { additionalContext: [handover?.text, kept].filter(Boolean).join('\n\n') });
  }

  async #beginCall(hook: Hook): Promise<Answer> {
    const { tool_name: tool, tool_use_id: callId, cwd } = hook;
    const agent = this.#agentOf(hook);
    const input = JSON.parse(hook.tool_input || '{}');

    agent.beginTurn();
    // A gate on a budget must know of the tokens so far.
    this.#transcripts.read();
    const { verdict, wasAsked } = await judgeCall(agent, this.#plugin.permissions, hook, input);
    agent.report({ type: 'tool_call', callId, tool, input });
    const hasFailed = verdict?.decision === 'deny' || (verdict !== undefined && !this.#plugin.launch.canAsk);
    this.#calls.begin(callId, tool, input, { agent, cwd, hasFailed, wasAsked });

    if (!verdict) return undefined;
    // A hold stops the agent once its step is over, so that the step's other calls keep their results.
    return {
      ...(await this.#haltIfTerminated()),
      ...specific(hook, { permissionDecision: verdict.decision, permissionDecisionReason: verdict.reason }),
    };
  }

  async #endStep(hook: Hook, signal: AbortSignal): Promise<Answer> {
    const agent = this.#agentOf(hook);
    this.#prompts.forget(agent);
    this.#transcripts.read();
    for (const { tool_use_id: callId, tool_name: tool, tool_input: input, tool_response: output } of JSON.parse(
      hook.tool_calls,
    )) {
      // A call of an unknown tool, or with bad arguments, has no PreToolUse.
      const call = this.#calls.open.get(callId);
      if (!call) agent.report({ type: 'tool_call', callId, tool, input });

      // No hook tells of a call that Claude Code itself refused. Only the transcript does, a little later.
      const isError =
        (call?.hasFailed ?? true) ||
        (isAwaitedCall(this.conversation.guards, tool, input) && (await this.#transcripts.hasFailed(callId)));
      agent.report({ type: 'tool_result', callId, output, isError });
    }
    this.#calls.forget(agent);

    const { hold, root } = this.conversation;
    if (hold) return agent === root || this.#plugin.oneShot ? this.#haltForHold(hold) : this.#waitOutHold(hook, signal);

    const handover =
      agent.take({ maxChars: MAX_CONTEXT_CHARS }) ?? (agent === root && !agent.refusal() ? undefined : agent.take());
    if (handover) agent.confirm(handover.id);
    this.offerMail();

    if (!handover) return this.#haltIfTerminated();

    // The user would else see a refused tool, and not who refused it.
    const systemMessage = describeDirectives(handover.deliveries).join('\n');
    return { ...(systemMessage && { systemMessage }), ...specific(hook, { additionalContext: handover.text }) };
  }

  /**
   * A sub-agent that ended its turn would lose its context, so it waits. That is done here and not before a call: should
   * Claude Code give up on this hook, only the model runs, and its next call is refused.
   */
  async #waitOutHold(hook: Hook, signal: AbortSignal): Promise<Answer> {
    await this.conversation.untilReleased(signal);
    return (await this.#haltIfTerminated()) ?? specific(hook, { additionalContext: RELEASED });
  }

  async #finish(hook: Hook, signal: AbortSignal): Promise<Answer> {
    const { root } = this.conversation;
    this.#calls.forget(root);
    this.#prompts.forget(root);
    this.#transcripts.reportAnswer(root, hook.last_assistant_message);

    const reason = await root.sendBack();
    // The user has stopped this turn meanwhile, and may have begun another.
    if (signal.aborted) return undefined;
    if (reason) return { decision: 'block', reason };

    root.endTurn(hook.last_assistant_message);
    const { hold } = this.conversation;
    return hold ? this.#haltForHold(hold) : this.#haltIfTerminated();
  }

  #endTurn({ hook_event_name: event, agent_id: id }: Hook): void {
    const agent = id ? this.conversation.agent(id) : this.conversation.root;
    if (!agent) return;

    this.#calls.forget(agent);
    this.#prompts.forget(agent);
    if (id) agent.end();
    else if (event !== 'SubagentStop') agent.endTurn();
    this.offerMail();
  }

  #agentOf({ agent_id: id, agent_type: agentType, transcript_path: path }: Hook): HostedAgent {
    const { root } = this.conversation;
    const known = id ? this.conversation.agent(id) : root;
    if (known) return known;

    const { parent = root, task } = this.#calls.claim(agentType) ?? {};
    const agent = parent.startSubAgent({ id, agentType, task });
    this.#transcripts.followSubAgent(path, agent);
    return agent;
  }

  async #block(reason: string): Promise<Answer> {
    await this.#plugin.oneShot?.fail(reason);
    return { decision: 'block', reason };
  }

  async #haltForHold(hold: Hold): Promise<Answer> {
    const notice = this.#hold.show(hold);
    await this.#plugin.oneShot?.fail(notice);

    // No Stop hook follows a halt.
    this.conversation.root.endTurn();
    return { continue: false, stopReason: 'The conversation is on hold.', systemMessage: notice };
  }

  /** Stops the current turn, or one sub-agent. A termination lasts because later calls and prompts are refused too. */
  async #haltIfTerminated(): Promise<Answer> {
    const { termination } = this.conversation;
    if (!termination) return undefined;

    const stopReason = describeTermination(termination);
    await this.#plugin.oneShot?.fail(stopReason);
    return { continue: false, stopReason };
  }
}

function specific({ hook_event_name: hookEventName }: Hook, output: object): Answer {
  return { hookSpecificOutput: { hookEventName, ...output } };
}

import { once } from 'node:events';
import { describeHold, describeTermination } from '../core/agent-message.ts';
import type { Call } from '../core/checks.ts';
import { printable } from '../core/dialogs.ts';
import { HostedConversation, type ToolResult } from '../core/index.ts';
import { labelOf } from '../core/label.ts';
import { isRelease, releaseAndAwaitMail, releasePhrase } from '../core/typed-release.ts';
import { refused } from '../core/watch-tools.ts';
import { type CallSurroundings, Calls, callOf, canAsk, NO_HOOKS } from './calls.ts';
import type { Daemon } from './daemon.ts';
import { isDistrusted } from './folder-trust.ts';
import { Mail } from './mail.ts';
import type { OneShot } from './one-shot.ts';
import { type Answer, BUILT_IN_TOOLS, type Hook } from './plugin.ts';
import { usageOf } from './rollout.ts';
import type { Thread } from './thread.ts';
import { Threads } from './threads.ts';

// Codex shows nothing that a hook around a model's call says.
const SHOWS_NOTICES = ['UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop', 'Interrupt'];
const NO_DAEMON =
  'Wakeful has no watches in this session: it does not run on the shared daemon, so nothing could wake it.';

export interface PluginContext extends Pick<CallSurroundings, 'confirm'> {
  daemon: Daemon | undefined;
  oneShot: OneShot | undefined;
}

/** One root thread of Codex with its sub-agents, as their hooks tell of them. Each method gives the hook's answer. */
export class Session {
  readonly #id: string;
  readonly #conversation: HostedConversation;
  readonly #plugin: PluginContext;
  readonly #threads: Threads;
  readonly #calls: Calls;
  readonly #mail: Mail;
  readonly #notices = new Set<string>();
  #shownStop: string | undefined;

  constructor(threadId: string, first: Hook, plugin: PluginContext) {
    const { daemon, oneShot, confirm } = plugin;
    const onNotice = (text: string): void => this.tell(text);
    const wakeable = daemon !== undefined && first.transcript_path !== null;

    this.#id = `codex-${threadId}`;
    this.#plugin = plugin;
    this.#conversation = new HostedConversation({
      id: this.#id,
      folder: first.cwd,
      allTools: true,
      settings: {
        channel: 'codex',
        label: labelOf(first.cwd),
        wakeable,
        attended: !oneShot && canAsk(Object(first)),
        trustWorkspace: !isDistrusted(first.cwd),
        context: { agentType: 'codex', tools: BUILT_IN_TOOLS },
      },
      onNotice,
      onMail: () => void this.#mail.wake(this.#threads.root),
    });
    this.#mail = new Mail(wakeable ? daemon : undefined, onNotice);
    this.#calls = new Calls({ conversation: this.#conversation, daemon, isOneShot: oneShot !== undefined, confirm });
    this.#threads = new Threads(this.#conversation.root, threadId, first.transcript_path, (text) =>
      this.#noteTyping(text),
    );
    if (!daemon && !oneShot) onNotice(NO_DAEMON);
  }

  async answer(threadId: string, hook: Hook, meta: unknown): Promise<Answer> {
    // The id of a turn that a wake has begun comes by another channel than its hooks.
    await this.#mail.settled;
    const thread = this.#threads.enter(threadId, hook);
    const output = await this.#answer(thread, hook, meta);
    if (thread !== this.#threads.root || !SHOWS_NOTICES.includes(hook.hook_event_name)) return output;

    const lines = [...this.#notices, this.#claimStopNotice()].filter(Boolean);
    this.#notices.clear();
    return lines.length > 0 ? { ...output, systemMessage: printable(lines.join('\n')) } : output;
  }

  async callTool(threadId: string, call: Call, meta: unknown): Promise<ToolResult> {
    const thread = this.#threads.get(threadId);
    return thread ? this.#calls.run(thread, call, meta) : refused(NO_HOOKS);
  }

  /** The user reads it with the root's next hook. */
  tell(text: string): void {
    if (this.#plugin.oneShot) this.#plugin.oneShot.tell(text);
    else this.#notices.add(text);
  }

  close(flushMs: number): Promise<void> {
    this.#threads.close();
    return this.#conversation.close({ flushMs });
  }

  async #answer(thread: Thread, hook: Hook, meta: unknown): Promise<Answer> {
    switch (hook.hook_event_name) {
      case 'UserPromptSubmit':
        return this.#takePrompt(thread, hook);
      case 'PreModelRequest':
        return void (await this.#beginStep(thread, hook));
      case 'PostModelRequest':
        return void (hook.token_usage && thread.report([usageOf(hook.token_usage, hook.model)]));
      case 'PreToolUse':
        return this.#beginCall(thread, hook, meta);
      case 'PermissionRequest':
        return void thread.agent.setWaiting(true);
      case 'PostToolUse':
        return this.#endCall(thread, hook);
      case 'Stop':
        return this.#finish(thread, hook);
      case 'Interrupt':
        return void (thread.isSaved || thread.endTurn());
    }
  }

  async #takePrompt(thread: Thread, hook: Hook<'UserPromptSubmit'>): Promise<Answer> {
    const { root, ready } = this.#conversation;
    if (thread.agent !== root) return void thread.agent.beginTurn(hook.prompt, 'system');

    await ready;
    if (isRelease(hook.prompt, this.#id, this.#conversation.hold)) {
      try {
        await releaseAndAwaitMail(this.#conversation);
      } catch (error) {
        return { decision: 'block', reason: `The hold could not be released. ${(error as Error).message}` };
      }
      root.beginTurn();
      return withContext(hook, this.#mail.takeContext(thread));
    }

    const stop = this.#describeStop();
    if (stop) {
      this.#shownStop = stop;
      await this.#plugin.oneShot?.fail(stop);
      return { decision: 'block', reason: printable(stop) };
    }

    root.beginTurn(hook.prompt);
    const note = root.takeNote();
    if (note) thread.handovers.push(note.id);
    return withContext(hook, note?.text);
  }

  /** Codex waits for this hook, but heeds nothing that it says. */
  async #beginStep(
    thread: Thread,
    { kind, attempt_number: attempt, turn_id, cwd }: Hook<'PreModelRequest'>,
  ): Promise<void> {
    const { daemon, oneShot } = this.#plugin;
    const { signal } = thread;
    const isRoot = thread === this.#threads.root;
    await this.#conversation.ready;

    for (let stop = this.#describeStop(); stop; stop = this.#describeStop()) {
      await oneShot?.fail(stop);
      if (isRoot && daemon) await Promise.allSettled([daemon.interrupt(thread.id, turn_id)]);

      // Any other waits where it stands, with its context. After a termination it does so until it is interrupted.
      if (signal.aborted) return;
      await Promise.allSettled([
        this.#conversation.hold ? this.#conversation.untilReleased(signal) : once(signal, 'abort'),
      ]);
      if (signal.aborted) return;
    }

    if (isRoot) void this.#readTitle(cwd);

    // A retry or a compaction takes in no new input.
    if (kind !== 'sampling' || attempt !== 1) return;
    thread.confirmHandovers();
    thread.agent.beginTurn();
    thread.agent.setWaiting(false);
    // No hook follows a call that fails or leaves its command running, so what waited then joins the step after this.
    if (isRoot) await this.#mail.steer(thread);
  }

  async #beginCall(thread: Thread, hook: Hook<'PreToolUse'>, meta: unknown): Promise<Answer> {
    const { callId, name, input } = callOf(hook);
    thread.agent.beginTurn();

    const reason = await this.#calls.judge(thread, hook, meta);
    thread.report(thread.steps.call(callId, name, input));
    if (reason === undefined) return undefined;

    thread.report(thread.steps.result(callId, reason, true));
    const denial = { permissionDecision: 'deny', permissionDecisionReason: reason };
    return withContext(hook, await this.#takeMail(thread), denial);
  }

  async #endCall(thread: Thread, hook: Hook<'PostToolUse'>): Promise<Answer> {
    thread.agent.setWaiting(false);
    // The rollout has given the result of a command or a patch already, with whether it failed.
    thread.report(thread.steps.result(hook.tool_use_id, hook.tool_response, false));
    return withContext(hook, await this.#takeMail(thread));
  }

  async #finish(thread: Thread, { last_assistant_message: answer, cwd }: Hook<'Stop'>): Promise<Answer> {
    void this.#readTitle(cwd);
    const reason = await thread.agent.sendBack();
    if (reason) return { decision: 'block', reason };

    const stop = this.#describeStop();
    if (stop) await this.#plugin.oneShot?.fail(stop);
    // Another hook may yet send it back, so a turn that can be woken ends only when its rollout says so.
    if (this.#plugin.daemon && thread.isSaved) return undefined;

    // Nothing could start a turn for an inject, so this one goes on with it.
    thread.agent.endTurn(answer ?? '');
    const directives = this.#mail.takeContext(thread);
    return directives ? { decision: 'block', reason: directives } : undefined;
  }

  async #takeMail(thread: Thread): Promise<string | undefined> {
    if (thread === this.#threads.root) await this.#mail.steer(thread);
    return this.#mail.takeContext(thread);
  }

  /** Only the daemon can be asked for it. A session does without if that fails. */
  async #readTitle(folder: string): Promise<void> {
    const title = await this.#plugin.daemon?.titleOf(this.#threads.root.id).catch(() => undefined);
    if (title) await this.#conversation.setLabel(labelOf(folder, title));
  }

  #noteTyping(command: string): void {
    for (const gate of this.#conversation.gatesFitting('Bash', { command })) {
      this.tell(
        `Wakeful's gate "${gate}" could not stop what the agent typed to a running command. Codex does not ask.`,
      );
    }
  }

  /** Why no agent may take a step, if none may. */
  #describeStop(): string | undefined {
    const { termination, hold } = this.#conversation;
    if (termination) return describeTermination(termination);

    // Without a daemon the turn goes on waiting, and takes no prompt.
    const takesPrompts = this.#plugin.daemon !== undefined;
    return hold && describeHold(this.#id, hold, takesPrompts ? `type "${releasePhrase(this.#id, hold)}"` : undefined);
  }

  #claimStopNotice(): string | undefined {
    const [stop, shown] = [this.#describeStop(), this.#shownStop];
    this.#shownStop = stop;
    return stop === shown ? undefined : stop;
  }
}

function withContext({ hook_event_name: hookEventName }: Hook, additionalContext?: string, more?: object): Answer {
  return additionalContext || more ? { hookSpecificOutput: { hookEventName, additionalContext, ...more } } : undefined;
}

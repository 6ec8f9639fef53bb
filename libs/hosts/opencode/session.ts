import { type Call, checksOf } from '../core/checks.ts';
import type { Handover, HostedAgent } from '../core/index.ts';
import { promptOf } from './activity.ts';
import type { Conversation } from './conversation.ts';
import type { Client, Message, Part, PartContent, SessionEvent, SessionInfo, UserMessage } from './opencode-api.ts';
import { blankAfterAnswer, forModel, restoreSilentAnswers } from './own-parts.ts';
import { Run } from './run.ts';
import { Transcript } from './transcript.ts';

// Time for a prompt to start its run, and for a user who has stopped one to quit or undo.
const QUIET_MS = 1_000;
const STOPPED = 'The turn was stopped, so this call was not run.';

/** One session of opencode: the root agent of a conversation, or a sub-agent that the task tool runs. */
export class Session {
  info: SessionInfo;
  readonly conversation: Conversation;
  readonly transcript: Transcript;
  /** Resolves once the end of the latest run has been dealt with. */
  settled: Promise<void> = Promise.resolve();
  readonly #client: Client;
  readonly #parent: Session | undefined;
  /** The calls that the user has agreed to. */
  readonly #approvedCalls = new Set<string>();
  /** The permission prompts and questions that are open. */
  readonly #dialogs = new Set<string>();
  #subAgent: HostedAgent | undefined;
  #run = this.#newRun();
  #isBusy = false;
  #isSettling = false;
  #isCompactionNext = false;
  #quietUntil = 0;

  constructor(client: Client, info: SessionInfo, conversation: Conversation, parent?: Session) {
    this.info = info;
    this.conversation = conversation;
    this.transcript = new Transcript(client, info, (cause) =>
      conversation.view.tell(`Wakeful could not add a message to this session. ${cause}`, 'error'),
    );
    this.#client = client;
    this.#parent = parent;
  }

  get agent(): HostedAgent {
    return this.#parent ? (this.#subAgent ?? this.#startSubAgent(this.#parent)) : this.conversation.hosted.root;
  }

  get isAtRest(): boolean {
    return !this.#isBusy && !this.#isSettling && performance.now() > this.#quietUntil;
  }

  /** Before a prompt that is not ours is saved. Whatever waits for the agent goes with it. */
  async admit(message: UserMessage, parts: Part[]): Promise<void> {
    const prompt = promptOf(parts);
    if (!prompt) return;

    this.transcript.notePrompt(message);
    if (this.#parent && !this.#subAgent) this.#startSubAgent(this.#parent, message.agent, prompt.text);
    const { agent } = this;
    this.transcript.expect(message.id, () => agent.beginTurn(prompt.text, this.#parent ? 'system' : prompt.role));

    this.#quietUntil = Number.POSITIVE_INFINITY;
    await this.conversation.admitPrompt();
    this.#stayQuiet();

    const mail = agent.take();
    const handover = mail ?? agent.takeNote();
    const last = parts.at(-1);
    if (!handover || !last) return;

    // Parts are kept in the order of their ids.
    const place = { id: `${last.id}w`, sessionID: last.sessionID, messageID: last.messageID };
    parts.push({ ...this.#partOf(handover, mail !== undefined), ...place });
  }

  /** The next `beforeStep` has only the older messages, to sum them up. */
  noteCompaction(): void {
    this.#isCompactionNext = true;
  }

  /** Before each call of the model, which is not made if this stops the run. */
  async beforeStep(messages: Message[]): Promise<void> {
    const run = this.#becomeBusy();
    const isCompaction = this.#isCompactionNext;
    this.#isCompactionNext = false;

    const hold = await this.#checks().checkStep(run.signal);
    if (run.signal.aborted) return;
    if (hold || this.conversation.hosted.termination) return this.stop();

    this.transcript.read(messages);
    restoreSilentAnswers(messages);
    if (isCompaction) return;

    const blank = blankAfterAnswer(messages);
    if (blank) {
      const text = run.isAnswered ? await this.#sendBack() : undefined;
      run.isCleared = !text;
      if (!text) return this.stop();
      await this.transcript.fill(blank, text);
    }
    run.beginStep();
    this.agent.beginTurn();
  }

  /** Gives the text to keep in its place. */
  async noteText(text: string): Promise<string> {
    if (this.#run.isCompacting) return text;

    this.#run.answer = text;
    if (text) this.agent.report({ type: 'message', role: 'assistant', text });
    // No hook comes between the last step and the exit of a one-shot run. This adds a step, for the gates to be asked in.
    if (!this.#parent && this.conversation.needsStepToFinish) await this.transcript.add(forModel(''));
    return this.agent.isSilent(text) ? '' : text;
  }

  /** Throws unless the call may go on to opencode's own rules. opencode runs it even if the turn has been stopped. */
  async beforeCall(call: Call): Promise<void> {
    const run = this.#run;
    if (run.signal.aborted) throw new Error(STOPPED);

    run.noteCall(call.callId, call.name, call.input);
    this.#approvedCalls.delete(call.callId);
    const verdict = await this.#checks().checkCall(call, run.signal);
    if (run.signal.aborted) throw new Error(STOPPED);
    if (verdict.runs && verdict.approved) this.#approvedCalls.add(call.callId);
    if (verdict.runs) return;

    const { mode, view, hosted } = this.conversation;
    // The terminal UI shows that a call failed, and not why.
    if (mode === 'terminal' && !hosted.hold && !hosted.termination) view.tell(verdict.reason, 'warning');
    await this.steer();
    throw new Error(verdict.reason);
  }

  takeApproval(callId: string): boolean {
    return this.#approvedCalls.delete(callId);
  }

  /** As a call ends. The next step reads the saved messages, and no hook comes between it and that. */
  async steer(): Promise<void> {
    const handover = this.#isBusy && this.agent.take();
    if (handover) await this.transcript.add(this.#partOf(handover));
  }

  /** For the root, whenever it has mail, and every second. */
  wake(): void {
    const { hold, termination, root } = this.conversation.hosted;
    if (!this.isAtRest || hold || termination) return;

    if (this.info.revert) {
      // Any prompt would delete the messages that /redo can still bring back.
      if (root.hasMail) this.conversation.view.tellOfUndo();
    } else if (this.transcript.takeStranded()) {
      this.#startTurn(forModel(''));
    } else {
      // A turn is still open only if the run that was to go on with it never started.
      root.failTurn();
      const handover = root.take();
      if (handover) this.#startTurn(this.#partOf(handover));
    }
  }

  async stop(): Promise<void> {
    if (this.#isBusy) await this.#client.session.abort({ path: { id: this.info.id }, throwOnError: true });
  }

  noteEvent({ type, properties }: SessionEvent): void {
    if (type === 'session.updated') this.#noteInfo(properties.info);
    else if (type === 'message.part.updated') this.#run.notePart(properties.part);
    else if (type === 'session.error') this.#run.hasFailed = properties.error?.name !== 'MessageAbortedError';
    else if (type === 'session.status' && properties.status.type !== 'idle') this.#becomeBusy();
    else if (type === 'session.status' && this.#isBusy) this.settled = this.#settle();
    else if (type === 'message.updated') {
      if (properties.info.role === 'user') this.transcript.notePrompt(properties.info);
      else this.#run.noteMessage(properties.info);
    } else if (type === 'permission.asked' || type === 'question.asked') {
      this.#dialogs.add(properties.id);
      this.agent.setWaiting(true);
      const input = properties.metadata?.wakefulInput;
      if (input) this.conversation.view.tell(`Allowing this sends to a watch:\n${input}`, 'warning');
    } else if (type === 'permission.replied' || type === 'question.replied' || type === 'question.rejected') {
      if (this.#dialogs.delete(properties.requestID)) this.agent.setWaiting(this.#dialogs.size > 0);
    }
  }

  #noteInfo(info: SessionInfo): void {
    this.info = info;
    if (!this.#parent) this.conversation.noteInfo(info);
  }

  #newRun(): Run {
    return new Run((activity) => (this.#parent ? this.#subAgent : this.agent)?.report(activity));
  }

  #becomeBusy(): Run {
    if (!this.#isBusy) this.#run = this.#newRun();
    this.#isBusy = true;
    this.#quietUntil = 0;
    return this.#run;
  }

  async #settle(): Promise<void> {
    const run = this.#run;
    this.#isBusy = false;
    this.#dialogs.clear();
    this.#approvedCalls.clear();
    run.end();
    if (!run.isAnswered) this.#stayQuiet();

    if (this.#parent) {
      this.#subAgent?.end();
      this.#subAgent = undefined;
      return;
    }

    this.#isSettling = true;
    const text = run.isAnswered && !run.isCleared ? await this.#sendBack() : undefined;
    this.#isSettling = false;

    if (text && this.conversation.mode !== 'one-shot') return this.#startTurn(this.transcript.part(text));
    if (text) this.conversation.view.tell('The agent gave no answer, so it could not be sent back to work.', 'warning');
    // A prompt that came meanwhile has joined the turn.
    if (run !== this.#run) return;

    if (run.hasFailed) this.agent.failTurn();
    else this.agent.endTurn(run.answer);
  }

  async #sendBack(): Promise<string | undefined> {
    const text = await this.agent.sendBack();
    if (text) this.conversation.view.tell(text, 'info');
    return text;
  }

  #startTurn(part: PartContent): void {
    this.#stayQuiet();
    void this.transcript.startTurn(part);
  }

  #stayQuiet(): void {
    this.#quietUntil = performance.now() + QUIET_MS;
  }

  #partOf({ id, text, isWakesAlone }: Handover, needsTurn = true): PartContent {
    const { agent } = this;
    if (!isWakesAlone) this.conversation.view.tell(text, 'info');
    return this.transcript.part(text, () => agent.confirm(id), { needsTurn });
  }

  #startSubAgent(parent: Session, agentType?: string, task?: string): HostedAgent {
    this.#subAgent = parent.agent.startSubAgent({ id: this.info.id, agentType, task });
    return this.#subAgent;
  }

  #checks(): ReturnType<typeof checksOf> {
    const { hosted, askUser, mode } = this.conversation;
    return checksOf(hosted, this.agent, askUser, mode !== 'one-shot');
  }
}

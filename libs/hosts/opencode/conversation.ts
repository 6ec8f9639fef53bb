import type { Tool } from '../../client/index.ts';
import type { AskUser } from '../core/checks.ts';
import { exitAs } from '../core/exit-code.ts';
import { type FindService, HostedConversation } from '../core/index.ts';
import { labelOf } from '../core/label.ts';
import type { Mode } from './mode.ts';
import type { Client, SessionInfo } from './opencode-api.ts';
import { Questions } from './questions.ts';
import { Session } from './session.ts';
import { UserView } from './user-view.ts';

const TICK_MS = 1_000;

/** What the conversations of one opencode project share. */
export interface Surroundings {
  client: Client;
  directory: string;
  mode: Mode;
  service: FindService;
  onTools(tools: Tool[]): void;
}

/** A session that no other started, with its sub-agents. */
export class Conversation {
  readonly mode: Mode;
  readonly root: Session;
  readonly view: UserView;
  readonly questions: Questions;
  readonly hosted: HostedConversation;
  /** Absent where nobody is known to see a question. */
  readonly askUser: AskUser | undefined;
  readonly #directory: string;
  readonly #ticker = setInterval(() => this.root.wake(), TICK_MS).unref();
  #isPromptedBefore = false;

  constructor(surroundings: Surroundings, info: SessionInfo, context: { tools: string[]; model?: string }) {
    const { client, directory, mode, service, onTools } = surroundings;
    const id = `opencode-${info.id}`;

    this.mode = mode;
    this.#directory = directory;
    this.root = new Session(client, info, this);
    this.view = new UserView(client, mode, id, this.root);
    this.questions = new Questions(this.view);
    this.askUser = mode === 'terminal' ? (question, signal) => this.questions.ask(question, signal) : undefined;
    this.hosted = new HostedConversation({
      id,
      service,
      folder: directory,
      allTools: true,
      settings: {
        channel: 'opencode',
        wakeable: mode !== 'one-shot',
        attended: mode === 'terminal',
        label: labelFor(directory, info),
        // opencode asks nothing before it runs a project's own plugins.
        trustWorkspace: !/^(?:1|true)$/i.test(process.env.OPENCODE_DISABLE_PROJECT_CONFIG ?? ''),
        context: { agentType: 'opencode', ...context },
      },
      onTools,
      onMail: () => this.root.wake(),
      onHold: (hold) => this.view.showHold(hold),
      onGuards: (line) => this.view.tell(line, 'info'),
      onNotice: (text) => this.view.tell(text, 'warning'),
      onTerminate: (result) => {
        this.view.showTermination(result);
        // Should this fail, the next step or call is refused.
        void Promise.allSettled([this.root.stop()]);
      },
    });
  }

  get needsStepToFinish(): boolean {
    return this.mode === 'one-shot' && Boolean(this.hosted.guards?.items.some(({ gate }) => gate?.before === 'finish'));
  }

  noteInfo(info: SessionInfo): void {
    void this.hosted.setLabel(labelFor(this.#directory, info));
  }

  /** Closing it would end no watch, and lose no hold. */
  get isUnused(): boolean {
    return this.root.isAtRest && !this.hosted.isWaiting && !this.hosted.hold;
  }

  /** A prompt is saved even if no turn can follow it. Its user is then told why. */
  async admitPrompt(): Promise<void> {
    await this.hosted.ready;
    if (this.#isPromptedBefore) this.view.explainRefusal(this.hosted);
    this.#isPromptedBefore = true;
  }

  /** For a person's slash command. */
  async release(): Promise<void> {
    await this.hosted.ready;
    if (!this.hosted.hold) return this.view.tell('This session has no hold to release.', 'info');

    await this.hosted
      .release()
      .catch(({ message }: Error) => this.view.tell(`The hold could not be released. ${message}`, 'error'));
  }

  async close(): Promise<void> {
    clearInterval(this.#ticker);
    if (this.mode === 'one-shot') {
      await this.root.settled;
      if (this.hosted.termination) exitAs('terminated');
      else if (this.hosted.hold) exitAs('held');
    }
    await this.hosted.close();
  }
}

/** Until a model has named a session, its title is "New session" and the time. */
function labelFor(directory: string, { title }: SessionInfo): string {
  return labelOf(directory, title?.startsWith('New session - ') ? undefined : title);
}

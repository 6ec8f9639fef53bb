import { closeSync, openSync, readSync } from 'node:fs';
import { ROOT } from '../core/agent-message.ts';
import { newLines, sizeOf } from '../core/growing-file.ts';
import type { Activity, HostedAgent } from '../core/index.ts';
import { endsTurn, type Header, headerOf, RolloutSteps } from './rollout.ts';
import { type Limits, TurnLimits } from './turn-limits.ts';

// The first line holds the model's instructions too.
const MAX_HEADER_BYTES = 2 ** 20;
const TAIL_BYTES = 2 ** 20;

interface Line {
  type: string;
  payload: Record<string, unknown>;
}

/** One of Codex's threads, the root's or a sub-agent's. No hook tells of a failure or of a turn's end, but its rollout does. */
export class Thread {
  readonly id: string;
  readonly agent: HostedAgent;
  readonly steps = new RolloutSteps();
  /** The turn that runs, or that has been asked for. */
  turnId: string | undefined;
  lastTurnId: string | undefined;
  /** The handovers that its next call of the model will hold. */
  handovers: string[] = [];

  readonly #path: string | null;
  readonly #position: { offset: number };
  readonly #onTyped: (text: string) => void;
  readonly #limits = new TurnLimits();
  #turn = new AbortController();

  /** What the rollout holds at first sight is the past of a resumed or forked thread, but for the limits of its turn. */
  constructor(id: string, agent: HostedAgent, path: string | null, onTyped: (text: string) => void) {
    this.#onTyped = onTyped;
    this.id = id;
    this.agent = agent;
    this.#path = path;
    this.#position = { offset: path ? Math.max(0, sizeOf(path) - TAIL_BYTES) : 0 };

    // The first of these may have been cut.
    for (const line of path ? newLines(path, this.#position).slice(1) : []) {
      this.#parsing(line, ({ type, payload }) => this.#limits.note(type, payload));
    }
  }

  /** What its shell may do in this turn. Throws if that is not known. */
  get limits(): Limits {
    this.read();
    return this.#limits.of(this.turnId);
  }

  get isSaved(): boolean {
    return this.#path !== null;
  }

  /** Aborts as its turn ends. Codex does not cancel the hooks of a turn that is interrupted. */
  get signal(): AbortSignal {
    return this.#turn.signal;
  }

  report(activities: Activity[]): void {
    for (const activity of activities) {
      this.agent.report(activity);
      const typed = activity.type === 'tool_call' && activity.tool === 'write_stdin' && Object(activity.input).chars;
      if (typeof typed === 'string' && typed !== '') this.#onTyped(typed);
    }
  }

  /** The model has what was handed over, which begins a turn if none runs. */
  confirmHandovers(): void {
    for (const handover of this.handovers.splice(0)) this.agent.confirm(handover);
  }

  /** Without an `answer`, the turn has failed or was stopped. */
  endTurn(answer?: string): void {
    this.#turn.abort();
    this.#turn = new AbortController();
    // The model may never read these. Their receipts will say so when they are due.
    this.handovers = [];
    [this.lastTurnId, this.turnId] = [this.turnId, undefined];

    if (answer === undefined) this.agent.failTurn();
    else this.agent.endTurn(answer);
    // Its watches' wakes then go to the root. A later task starts it anew.
    if (this.agent.id !== ROOT) this.agent.end();
  }

  /** Reports what has been added to the rollout. */
  read(): void {
    for (const line of this.#path ? newLines(this.#path, this.#position) : []) {
      this.#parsing(line, (parsed) => this.#readLine(parsed));
    }
  }

  /** One bad line must not lose those after it. */
  #parsing(line: string, read: (line: Line) => void): void {
    try {
      read(JSON.parse(line));
    } catch (error) {
      process.emitWarning(`A line of ${this.#path} was skipped. ${(error as Error).message}`);
    }
  }

  #readLine({ type, payload }: Line): void {
    this.#limits.note(type, payload);
    this.report(this.steps.read(payload));
    if (!endsTurn(payload) || payload.turn_id !== this.turnId) return;

    this.endTurn(typeof payload.last_agent_message === 'string' ? payload.last_agent_message : undefined);
  }
}

/** Undefined if the rollout has none yet. */
export function readHeader(path: string): Header | undefined {
  const bytes = Buffer.alloc(Math.min(sizeOf(path), MAX_HEADER_BYTES));
  if (bytes.length === 0) return undefined;

  const descriptor = openSync(path, 'r');
  try {
    readSync(descriptor, bytes);
    const end = bytes.indexOf('\n');
    return end === -1 ? undefined : headerOf(JSON.parse(bytes.toString('utf8', 0, end)));
  } finally {
    closeSync(descriptor);
  }
}

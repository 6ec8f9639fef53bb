import { newLines, sizeOf } from '../core/growing-file.ts';
import type { HostedAgent } from '../core/index.ts';
import { pause } from '../core/waiting.ts';
import { findAgentTranscript } from './agent-transcript.ts';
import { SideCalls, sideCallsPath } from './side-calls.ts';
import { type CountedMessage, UsageCounter } from './usage.ts';

const READ_EVERY_MS = 200;
// Claude Code writes a line a little after the hook that follows it.
const LINGER_MS = 5_000;
const RESULT_WAIT_MS = 1_000;
const RESULT_CHECK_MS = 20;
const MAX_RESULTS = 1_000;

interface Followed {
  agent: HostedAgent;
  path: string | undefined;
  /** For a file that has yet to be written. */
  find?(): string | undefined;
  /** For the file of side calls, which also grows while its agent is idle. */
  sideCalls?: SideCalls;
  offset: number;
  /** When its agent was last seen to be busy. */
  busyAt: number;
}

interface Line {
  type?: string;
  aiTitle?: string;
  customTitle?: string;
  message?: CountedMessage & { content?: string | { text?: string; tool_use_id?: string; is_error?: boolean }[] };
}

/** No hook tells of tokens, or of what the model says between calls, so these are read from the transcripts. */
export class Transcripts {
  readonly #files = new Map<string, Followed>();
  readonly #usage = new UsageCounter();
  /** By call id, whether the result was an error. */
  readonly #results = new Map<string, boolean>();
  readonly #lastTexts = new WeakMap<HostedAgent, string>();
  readonly #reportedEarly = new WeakMap<HostedAgent, string>();
  readonly #timer = setInterval(() => this.read(), READ_EVERY_MS).unref();
  readonly #onTitle: (title: string) => void;
  #hasCustomTitle = false;

  constructor(onTitle: (title: string) => void) {
    this.#onTitle = onTitle;
  }

  /** What the file holds at first sight is the past of a resumed agent, and is skipped. */
  follow(path: string, agent: HostedAgent): void {
    const offset = this.#files.get(path)?.offset ?? sizeOf(path);
    this.#files.set(path, { agent, path, offset, busyAt: performance.now() });

    const side = sideCallsPath(path);
    if (this.#files.has(side)) return;
    this.#files.set(side, { agent, path: side, sideCalls: new SideCalls(), offset: sizeOf(side), busyAt: 0 });
  }

  followSubAgent(sessionPath: string, agent: HostedAgent): void {
    const key = `the transcript of agent ${agent.id}`;
    const find = (): string | undefined => findAgentTranscript(sessionPath, agent.id);
    const path = find();
    const offset = this.#files.get(key)?.offset ?? (path ? sizeOf(path) : 0);
    this.#files.set(key, { agent, path, find, offset, busyAt: performance.now() });
  }

  /** Reports a turn's answer now, for a gate to read. Its line in the transcript may come only later. */
  reportAnswer(agent: HostedAgent, text: string): void {
    this.read();
    if (!text || this.#lastTexts.get(agent) === text.trim()) return;

    this.#reportedEarly.set(agent, text.trim());
    agent.report({ type: 'message', role: 'assistant', text });
  }

  /** Whether a call's result is an error. It waits a moment for the line, and is false if none comes. */
  async hasFailed(callId: string): Promise<boolean> {
    const deadline = AbortSignal.timeout(RESULT_WAIT_MS);
    for (this.read(); !this.#results.has(callId) && !deadline.aborted; this.read()) await pause(RESULT_CHECK_MS);
    return this.#results.get(callId) ?? false;
  }

  close(): void {
    clearInterval(this.#timer);
    this.read();
  }

  /** Reports what has been added for the agents that are busy, or were a moment ago. */
  read(): void {
    const now = performance.now();
    for (const [key, file] of this.#files) {
      if (!file.agent.isIdle || file.sideCalls) file.busyAt = now;
      if (now - file.busyAt > LINGER_MS) continue;

      warnOnError(key, () => {
        file.path ??= file.find?.();
        const lines = file.path ? newLines(file.path, file) : [];
        // One bad line must not lose the tokens of those after it.
        for (const line of lines) warnOnError(key, () => this.#readLine(line, file));
      });
    }
  }

  #readLine(line: string, { agent, sideCalls }: Followed): void {
    if (sideCalls) for (const usage of sideCalls.add(JSON.parse(line))) agent.report(usage);
    else this.#report(JSON.parse(line), agent);
  }

  #report({ type, message, aiTitle, customTitle }: Line, agent: HostedAgent): void {
    // The user's own name for the session stands above the one that Claude Code makes up.
    this.#hasCustomTitle ||= Boolean(customTitle);
    const title = this.#hasCustomTitle ? customTitle : aiTitle;
    if (title) this.#onTitle(title);

    for (const { tool_use_id: callId, is_error: isError } of Array.isArray(message?.content) ? message.content : []) {
      if (callId) this.#results.set(callId, isError === true);
      if (this.#results.size > MAX_RESULTS) this.#results.delete(this.#results.keys().next().value ?? '');
    }
    if (type !== 'assistant' || !message) return;

    for (const { text } of Array.isArray(message.content) ? message.content : []) {
      if (!text) continue;

      this.#lastTexts.set(agent, text.trim());
      if (this.#reportedEarly.get(agent) === text.trim()) this.#reportedEarly.delete(agent);
      else agent.report({ type: 'message', role: 'assistant', text });
    }
    for (const usage of this.#usage.add(message)) agent.report(usage);
  }
}

function warnOnError(source: string, read: () => void): void {
  try {
    read();
  } catch (error) {
    process.emitWarning(`Some tokens in ${source} were not counted. ${(error as Error).message}`);
  }
}

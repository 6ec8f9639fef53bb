import { closeSync, openSync, readSync, statSync } from 'node:fs';
import type { HostedAgent } from '../core/index.ts';
import { type CountedMessage, UsageCounter } from './usage.ts';

const READ_EVERY_MS = 200;
// Claude Code writes a line a little after the hook that follows it.
const LINGER_MS = 5_000;
const NEWLINE = 0x0a;

interface Followed {
  agent: HostedAgent;
  offset: number;
  /** When its agent was last seen to be busy. */
  busyAt: number;
}

interface Line {
  type?: string;
  message?: CountedMessage & { content?: string | { text?: string }[] };
}

/** No hook tells of tokens, or of what the model says between calls, so these are read from the transcripts. */
export class Transcripts {
  readonly #files = new Map<string, Followed>();
  readonly #usage = new UsageCounter();
  readonly #timer = setInterval(() => this.#readBusy(), READ_EVERY_MS).unref();

  /** What the file holds at first sight is the past of a resumed agent, and is skipped. */
  follow(path: string, agent: HostedAgent): void {
    const offset = this.#files.get(path)?.offset ?? sizeOf(path);
    this.#files.set(path, { agent, offset, busyAt: performance.now() });
  }

  close(): void {
    clearInterval(this.#timer);
    this.#readBusy();
  }

  #readBusy(): void {
    const now = performance.now();
    for (const [path, file] of this.#files) {
      if (!file.agent.isIdle) file.busyAt = now;
      if (now - file.busyAt > LINGER_MS) continue;

      try {
        for (const line of newLines(path, file)) this.#report(JSON.parse(line), file.agent);
      } catch (error) {
        process.emitWarning(`Some tokens in ${path} were not counted. ${(error as Error).message}`);
      }
    }
  }

  #report({ type, message }: Line, agent: HostedAgent): void {
    if (type !== 'assistant' || !message) return;

    for (const { text } of Array.isArray(message.content) ? message.content : []) {
      if (text) agent.report({ type: 'message', role: 'assistant', text });
    }
    for (const usage of this.#usage.add(message)) agent.report(usage);
  }
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** The whole lines that were added. One that is half written waits. */
function newLines(path: string, file: Followed): string[] {
  const size = sizeOf(path);
  file.offset = Math.min(file.offset, size);
  if (size === file.offset) return [];

  const bytes = Buffer.alloc(size - file.offset);
  const descriptor = openSync(path, 'r');
  try {
    readSync(descriptor, bytes, { position: file.offset });
  } finally {
    closeSync(descriptor);
  }

  const end = bytes.lastIndexOf(NEWLINE) + 1;
  file.offset += end;
  return bytes.toString('utf8', 0, end).split('\n').filter(Boolean);
}

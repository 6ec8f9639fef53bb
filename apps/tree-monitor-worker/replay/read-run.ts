import { eventSchema, type TreeEvent } from '../../../libs/shared/contract/events.ts';
import { Failure } from '../../../libs/shared/errors/failure.ts';
import { claudeCodeEvents, isClaudeCodeTranscript } from './claude-code.ts';
import { checked, readJsonLines } from './json-lines.ts';

const UNTIMED_GAP_MS = 1_000;

export interface TimedEvent {
  event: TreeEvent;
  /** Never before that of the event ahead of it. */
  at: number;
}

/** Reads our own events as JSON Lines, or a Claude Code transcript. */
export async function readRun(path: string): Promise<TimedEvent[]> {
  const lines = await readJsonLines(path);
  const events = isClaudeCodeTranscript(lines)
    ? await claudeCodeEvents(path, lines)
    : lines.map((line) => checked(eventSchema, line));
  if (events.length === 0) throw new Failure(`${path} holds no events.`);

  // Any that come before the first with a time are counted back from it.
  const firstTimed = events.findIndex(({ at }) => at);
  const anchor = firstTimed === -1 ? 0 : Date.parse(events[firstTimed]?.at ?? '') - firstTimed * UNTIMED_GAP_MS;

  let previous = anchor - UNTIMED_GAP_MS;
  return events.map((event) => {
    previous = event.at ? Math.max(previous, Date.parse(event.at)) : previous + UNTIMED_GAP_MS;
    return { event, at: previous };
  });
}

import { eventSchema, type TreeEvent } from '../../../libs/shared/contract/events.ts';
import { readClaudeCode } from './claude-code/read-session.ts';
import { isTurn } from './claude-code/turns.ts';
import { isCodexLine, readCodex } from './codex/read-session.ts';
import { checked, fieldsOf, readJsonLines } from './json-lines.ts';
import { chunksOf } from './lines.ts';
import { parseSessionName } from './opencode/find-sessions.ts';
import { readOpencode } from './opencode/read-session.ts';
import { readOwnEvents } from './own-events.ts';
import { isPiLine, readPi } from './pi.ts';
import { type Reading, type Recorded, rejoined } from './recording.ts';
import { Warnings } from './warnings.ts';

const UNTIMED_GAP_MS = 1_000;
// How far to read ahead for the task, the workspace and the first time.
const HEAD_BYTES = 2 ** 20;

interface Step {
  event: TreeEvent;
  /** With it, the root ended a turn of its own accord. */
  endsTurn: boolean;
}

export interface TimedEvent extends Step {
  /** Never before that of the event ahead of it. */
  at: number;
}

export interface Run {
  /** They are read as they are taken, and can be taken once. */
  events: Iterable<TimedEvent>;
  openedAt: number;
  started?: Extract<TreeEvent, { type: 'agent_started' }>;
  workspace?: string;
  /** Complete once the events have been taken. */
  warnings: Warnings;
}

export interface NoRun {
  problem: string;
  /** What kept it from being read, if the file is not merely empty or of another kind. */
  faults: string[];
}

/** Opens our own events as JSON Lines, or a session of one of the agent hosts. */
export function readRun(path: string, options: Omit<Reading, 'warnings'>): Run | NoRun {
  const [warnings, strangers] = [new Warnings(), new Warnings()];
  let bytes = 0;
  let workspace: string | undefined;

  const onBytes = (count: number): void => {
    bytes += count;
    options.onBytes?.(count);
  };
  const steps = stepsIn(recordedIn(path, { ...options, warnings, onBytes }, strangers), (folder) => {
    // Later lines follow the shell's `cd`.
    workspace ??= folder;
  });

  const head: Step[] = [];
  for (let next = steps.next(), end = bytes + HEAD_BYTES; !next.done; next = steps.next()) {
    head.push(next.value);
    if (bytes > end) break;
  }
  if (head.length === 0) {
    const faults = warnings.list();
    return { problem: `${path} holds no events. ${faults[0] ?? strangers.list()[0] ?? ''}`.trim(), faults };
  }

  // Any that come before the first with a time are counted back from it.
  const firstTimed = head.findIndex(({ event }) => event.at);
  const anchor = head[firstTimed]?.event.at;
  const openedAt = anchor ? Date.parse(anchor) - firstTimed * UNTIMED_GAP_MS : 0;
  const started = head.map(({ event }) => event).find((event) => event.type === 'agent_started');
  return { events: timed(rejoined(head, steps), openedAt), openedAt, started, workspace, warnings };
}

/** The first line that belongs to a format decides. `strangers` gets what is wrong, as events, with those before it. */
function* recordedIn(path: string, reading: Reading, strangers: Warnings): Generator<Recorded> {
  const session = parseSessionName(path);
  if (session) return yield* readOpencode(session, reading);

  const lines = readJsonLines(path, chunksOf, reading);

  for (let next = lines.next(); !next.done; next = lines.next()) {
    const line = next.value;
    if (isPiLine(line)) return yield* readPi(rejoined([line], lines), reading);
    if (isCodexLine(line)) return yield* readCodex(line, rejoined([line], lines), reading);
    if (isTurn(line) && fieldsOf(line).message) return yield* readClaudeCode(path, rejoined([line], lines), reading);

    if (checked(eventSchema, line, strangers)) {
      reading.warnings.addAll(strangers);
      return yield* readOwnEvents(rejoined([line], lines), reading);
    }
  }
}

/** The latest step is held back, since a line with no events may yet end the turn there. */
function* stepsIn(lines: Iterable<Recorded>, onWorkspace: (folder: string) => void): Generator<Step> {
  let held: Step | undefined;

  for (const { events, endsTurn, workspace } of lines) {
    if (workspace) onWorkspace(workspace);
    for (const event of events) {
      if (held) yield held;
      held = { event, endsTurn: false };
    }
    if (held && endsTurn) held.endsTurn = true;
  }
  if (held) yield held;
}

function* timed(steps: Iterable<Step>, openedAt: number): Generator<TimedEvent> {
  let at = openedAt - UNTIMED_GAP_MS;
  // A first time that comes only after the head must not open a pause of decades.
  let shiftMs: number | undefined;

  for (const { event, endsTurn } of steps) {
    if (event.at) {
      shiftMs ??= Date.parse(event.at) - (at + UNTIMED_GAP_MS);
      at = Math.max(at, Date.parse(event.at) - shiftMs);
    } else at += UNTIMED_GAP_MS;
    yield { event, endsTurn, at };
  }
}

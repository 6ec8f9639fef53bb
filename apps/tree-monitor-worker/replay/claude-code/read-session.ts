import { ROOT } from '../../../../libs/shared/tree/tree.ts';
import { type JsonLine, readJsonLines } from '../json-lines.ts';
import { smallChunksOf } from '../lines.ts';
import { mergeByTime } from '../merge-by-time.ts';
import { type Reading, type Recorded, rejoined, withNext } from '../recording.ts';
import { readSideCalls } from './side-calls.ts';
import { Translator } from './translator.ts';
import { keyOf, type Turn, turnsIn } from './turns.ts';

interface OwnedTurn {
  owner: string;
  at: number;
  turn: Turn;
  next: Turn | undefined;
}

/** A transcript and those of its sub-agents, merged by time. */
export function* readClaudeCode(path: string, lines: Iterable<JsonLine>, reading: Reading): Generator<Recorded> {
  const { warnings, subagentFiles, isWanted } = reading;
  const rootTurns = turnsIn(lines, warnings);
  const first: Turn | undefined = rootTurns.next().value;
  if (!first) return;

  const subagents = subagentFiles.of(path, first.sessionId, warnings).map(({ path, agentId, startsAt }) => ({
    startsAt,
    open: () => ownedBy(agentId, turnsIn(readJsonLines(path, smallChunksOf, reading), warnings)),
  }));
  const translator = new Translator();
  let lastAt = first.at;

  for (const { owner, turn, next } of mergeByTime(ownedBy(ROOT, rejoined([first], rootTurns)), subagents)) {
    lastAt = turn.at;
    const isReplayed = isWanted?.(keyOf(turn), turn.at) ?? true;
    const recorded = isReplayed ? translator.translate(owner, turn, next) : { events: [], endsTurn: false };
    yield { ...recorded, workspace: (owner === ROOT && turn.cwd) || undefined };
  }
  yield* readSideCalls(path, lastAt, reading);
}

function* ownedBy(owner: string, turns: Iterable<Turn>): Generator<OwnedTurn> {
  for (const [turn, next] of withNext(turns)) yield { owner, at: turn.at, turn, next };
}

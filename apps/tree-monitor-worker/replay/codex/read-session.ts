import { type Header, headerOf } from '../../../../libs/hosts/codex/rollout.ts';
import { ROOT } from '../../../../libs/shared/tree/tree.ts';
import { checked, fieldsOf, type JsonLine, readJsonLines } from '../json-lines.ts';
import { smallChunksOf } from '../lines.ts';
import { mergeByTime } from '../merge-by-time.ts';
import type { Reading, Recorded } from '../recording.ts';
import { subagentRollouts } from './subagent-rollouts.ts';
import { type Line, lineSchema, Translator } from './translator.ts';

const LINE_TYPES = ['session_meta', 'response_item', 'event_msg', 'turn_context'];

/** Its header, or a later line if the header is torn. */
export function isCodexLine(line: JsonLine): boolean {
  const { type, payload } = fieldsOf(line);
  return LINE_TYPES.includes(String(type)) && typeof payload === 'object';
}

/** A rollout and those of its sub-agents, merged by time. `first` is the first of `lines`. */
export function readCodex(first: JsonLine, lines: Iterable<JsonLine>, reading: Reading): Iterable<Recorded> {
  const root = headerOf(first.value) ?? { id: '', startsAt: 0 };
  const subagents = subagentRollouts(first.path, root).map(({ path, header }) => {
    const parentId = header.parent_thread_id && header.parent_thread_id !== root.id ? header.parent_thread_id : ROOT;
    const open = (): Generator<Timed> =>
      readThread(readJsonLines(path, smallChunksOf, reading), header, parentId, reading);
    return { startsAt: header.startsAt, open };
  });
  return mergeByTime(readThread(lines, root, undefined, reading), subagents);
}

type Timed = Recorded & { at: number };

function* readThread(
  lines: Iterable<JsonLine>,
  header: Header,
  parentId: string | undefined,
  { warnings, isWanted }: Reading,
): Generator<Timed> {
  const translator = new Translator(header, parentId);
  const agentId = parentId && header.id;

  for (const given of lines) {
    const line = checked(lineSchema, given, warnings);
    if (!line || (line.ordinal ?? Infinity) < (header.subagent_history_start_ordinal ?? 0)) continue;

    // A line that is not wanted may still tell the translator of a model or a call.
    const [events, at] = [translator.translate(line), Date.parse(line.timestamp)];
    if (events.length === 0 || isWanted?.(keyOf(line), at) === false) continue;

    yield {
      at,
      events: events.map((event) => ({ ...event, agentId, at: line.timestamp })),
      endsTurn: !parentId && line.payload.type === 'task_complete' && Boolean(line.payload.last_agent_message),
      workspace: parentId ? undefined : (header.cwd ?? undefined),
    };
  }
}

/** A fork begins with a copy of its source's lines, under new times. */
function keyOf({ type, timestamp, payload }: Line): string {
  const { id, call_id, response_id, item, turn_id, info } = payload;
  const own = id ?? call_id ?? response_id ?? Object(item).id ?? turn_id;
  return `${payload.type ?? type}/${own ?? (info ? JSON.stringify(Object(info).total_token_usage) : timestamp)}`;
}

import { isFinalReason, promptOf, resultOf, usageOf } from '../../../../libs/hosts/opencode/activity.ts';
import type { TreeEvent } from '../../../../libs/shared/contract/events.ts';
import { ROOT } from '../../../../libs/shared/tree/tree.ts';
import { asksPerson, isPersonsAnswer } from '../person.ts';
import type { Reading, Recorded } from '../recording.ts';
import { readFamily, type StoredMessage, type StoredPart, type StoredSession } from './stored-session.ts';

interface Timed {
  at: number;
  event: TreeEvent;
  endsTurn?: boolean;
}

type State = Extract<TreeEvent, { type: 'agent_state' }>['state'];

/** A session and those of its sub-agents, merged by time. */
export function* readOpencode(
  { database, id }: { database: string; id: string },
  reading: Reading,
): Generator<Recorded> {
  const family = readFamily(database, id, reading);
  const workspace = family.find((session) => session.id === id)?.directory;
  const timeline = family.flatMap((session) => [...eventsOf(session, id, reading)]);

  for (const { at, event, endsTurn = false } of timeline.sort((left, right) => left.at - right.at)) {
    yield { events: [{ ...event, at: new Date(at).toISOString() }], endsTurn, workspace };
  }
}

function* eventsOf(session: StoredSession, rootId: string, { isWanted }: Reading): Generator<Timed> {
  const isRoot = session.id === rootId;
  const agentId = isRoot ? ROOT : session.id;
  const parentId = isRoot ? undefined : session.parentId === rootId ? ROOT : session.parentId;
  let state: State | undefined;

  function* become(next: State, at: number): Generator<Timed> {
    if (state !== next) yield { at, event: { type: 'agent_state', state: next } };
    state = next;
  }

  function* ofPrompt({ parts, agent, time: { created: at } }: StoredMessage): Generator<Timed> {
    const prompt = promptOf(parts);
    if (!prompt) return;

    if (!state)
      yield {
        at,
        event: { type: 'agent_started', parentId, agentType: isRoot ? undefined : agent, task: prompt.text },
      };
    state ??= 'running';
    yield* become('running', at);
    yield { at, event: { type: 'message', role: isRoot ? prompt.role : 'system', text: prompt.text } };
  }

  function* ofCall(part: StoredPart, from: number): Generator<Timed> {
    const { callID: callId = '', tool = '', state: { input, error, time = {} } = { status: '' } } = part;
    const { start = from, end = start } = time;
    yield { at: start, event: { type: 'tool_call', callId, tool, input } };
    if (asksPerson(tool) || isPersonsAnswer(error)) yield* become('waiting', start);

    const result = resultOf(part);
    if (result) yield* [...become('running', end), { at: end, event: result }];
  }

  function* ofStep(message: StoredMessage): Generator<Timed> {
    const { parts, finish, error, summary, time } = message;
    const { created, completed = Math.max(created, ...parts.map((part) => part.state?.time?.end ?? 0)) } = time;
    if (parts.length > 0) yield* become('running', created);

    for (const part of parts) {
      const { type, text } = part;
      const usage = usageOf(part, message);
      if (usage) yield { at: completed, event: usage };
      else if (type === 'tool' && part.state?.status !== 'pending') yield* ofCall(part, created);
      else if (type === 'text' && text && !summary) {
        yield { at: part.time?.end ?? completed, event: { type: 'message', role: 'assistant', text } };
      }
    }

    const calls = parts.filter(({ type, metadata }) => type === 'tool' && !metadata?.providerExecuted);
    const isAnswer = isFinalReason(finish) && calls.length === 0 && !error;
    // opencode ends the turn when its user refuses a call.
    if (!isAnswer && !error && !calls.some((call) => isPersonsAnswer(call.state?.error))) return;

    const endsTurn = isRoot && isAnswer && !summary;
    for (const timed of become(isRoot || summary ? 'idle' : 'ended', completed)) yield { ...timed, endsTurn };
  }

  for (const message of session.messages) {
    const { role, time } = message;
    // A fork gives its copies new ids, and keeps their times.
    if (isWanted && !isWanted(`${session.directory}/${role}/${time.created}/${time.completed}`, time.created)) continue;
    if (isUsersCommand(message)) continue;

    for (const timed of role === 'user' ? ofPrompt(message) : ofStep(message)) {
      yield { ...timed, event: { ...timed.event, agentId } };
    }
  }
}

/** What the user types after `!` is stored as a prompt and a call, with no step of a model. */
function isUsersCommand({ parts: [first, ...rest] }: StoredMessage): boolean {
  const isPrompt = first?.synthetic === true && first.text === 'The following tool was executed by the user';
  return rest.length === 0 && (isPrompt || first?.tool === 'bash');
}

import type { TreeEvent } from '../contract/events.ts';
import type { Condition } from '../contract/monitors.ts';
import type { Scene } from '../tree/snapshot.ts';
import { repetition } from '../tree/streaks.ts';
import { type Agent, findAgent, NANO, ROOT, type Tree } from '../tree/tree.ts';
import { matchesId } from './patterns.ts';

/** More than this many between two looks tell a monitor nothing more, and are not kept. */
export const MAX_FINDINGS = 20;

/** A condition that holds. */
export interface Finding {
  /** The same for as long as it goes on holding for the same reason. A rule acts once for each. */
  episode: string;
  /** Names, ids and numbers only: operators may read it, and may not read the tree's text. */
  evidence: string;
  agentId?: string;
}

/** When each agent, by its number, was last seen waiting on a watch or a sub-agent. */
export type WaitedAt = Record<number, number>;

/**
 * Call before an event is applied. What it gives, called afterwards, finds the episodes which that event began.
 * So a condition is noticed even if it has passed by the end of the request.
 */
export function anticipate(when: Condition[], tree: Tree, event: TreeEvent): () => Finding[] {
  const agentId = event.agentId ?? ROOT;
  const holding = (): Finding[] => {
    const agent = findAgent(tree, agentId);
    return when.flatMap((condition) => [...ofTree(condition, tree), ...(agent ? ofAgent(condition, agent) : [])]);
  };
  const before = new Set(holding().map(({ episode }) => episode));

  return () => {
    const begun = holding().filter(({ episode }) => !before.has(episode));
    if (event.type !== 'tool_call' || !when.some(({ tool }) => tool && matchesId(tool, event.tool))) return begun;

    const evidence = `Agent ${quoted(agentId)} called ${quoted(event.tool)}.`;
    return [...begun, { episode: `tool/${tree.revision}`, evidence, agentId }];
  };
}

/** Everything that holds at a look, which includes the conditions about time. */
export function holdingAt(when: Condition[], scene: Scene, waitedAt: WaitedAt): Finding[] {
  const { tree, openedAt, now } = scene;

  return when.flatMap((condition) => {
    const { elapsed, stalled } = condition;
    if (stalled) return tree.agents.flatMap((agent) => stall(agent, stalled, now - quietSince(agent, tree, waitedAt)));
    if (!elapsed) return [...ofTree(condition, tree), ...tree.agents.flatMap((agent) => ofAgent(condition, agent))];

    const evidence = `The conversation has been open for ${inSeconds(now - openedAt)} s, and the limit is ${elapsed}.`;
    return now - openedAt >= elapsed * 1_000 ? [{ episode: `elapsed/${elapsed}`, evidence }] : [];
  });
}

/** An agent's quiet is counted from the end of its wait, or it would be called stalled the moment that ended. */
export function noteWaiting({ tree, watches, now }: Scene, before: WaitedAt): WaitedAt {
  const waiting = new Set<Agent>();
  const mark = (first: Agent | undefined): void => {
    for (let agent = first; agent && !waiting.has(agent); agent = findAgent(tree, agent.parentId)) waiting.add(agent);
  };

  for (const { agentId } of watches) mark(findAgent(tree, agentId) ?? findAgent(tree, ROOT));
  for (const agent of tree.agents) if (agent.state === 'running') mark(findAgent(tree, agent.parentId));

  const times = tree.agents.map((agent) => [agent.number, waiting.has(agent) ? now : before[agent.number]]);
  return Object.fromEntries(times.filter(([, at]) => at !== undefined));
}

export function quietSince(agent: Agent, tree: Tree, waitedAt: WaitedAt): number {
  const children = tree.agents.filter(({ parentId }) => parentId === agent.id);
  return Math.max(agent.lastActedAt, waitedAt[agent.number] ?? 0, ...children.map(({ lastActedAt }) => lastActedAt));
}

function stall({ id, number, state, lastRevision }: Agent, limitSeconds: number, quietMs: number): Finding[] {
  if (state !== 'running' || quietMs < limitSeconds * 1_000) return [];

  const evidence = `Agent ${quoted(id)} is running, but has done nothing for ${inSeconds(quietMs)} s.`;
  return [{ episode: `stalled/${limitSeconds}/${number}/${lastRevision}`, evidence, agentId: id }];
}

function ofTree({ tokens, costUsd, agents }: Condition, { totals, risenAt }: Tree): Finding[] {
  const used = totals.inputTokens + totals.outputTokens;
  if (tokens && used >= tokens) {
    return [
      { episode: `tokens/${tokens}`, evidence: `The agents have used ${used} tokens, and the limit is ${tokens}.` },
    ];
  }
  if (costUsd && totals.costNanoUsd >= Math.round(costUsd * NANO)) {
    const evidence = `The agents have cost $${totals.costNanoUsd / NANO}, and the limit is $${costUsd}.`;
    return [{ episode: `cost/${costUsd}`, evidence }];
  }
  if (agents && totals.alive >= agents) {
    const evidence = `${totals.alive} agents are alive at once, and the limit is ${agents}.`;
    // The one that acted last is the newest, which is not the one to tell.
    return [{ episode: `agents/${agents}/${risenAt[agents - 1]}`, evidence, agentId: ROOT }];
  }
  return [];
}

function ofAgent({ repeats, errors }: Condition, { id, number, streaks }: Agent): Finding[] {
  const loop = repeats && repetition(streaks, repeats);
  if (loop) {
    const calls = loop.tools.map(quoted).join(', then ');
    const evidence = `Agent ${quoted(id)} called ${calls} ${loop.times} times in a row, with the same input and result.`;
    return [{ episode: `repeats/${repeats}/${number}/${loop.firstStep}`, evidence, agentId: id }];
  }
  if (errors && streaks.errors >= errors) {
    const last = quoted(streaks.latest[0]?.tool ?? '');
    const evidence = `${streaks.errors} calls of agent ${quoted(id)} failed in a row, the last to ${last}.`;
    return [{ episode: `errors/${errors}/${number}/${streaks.steps - streaks.errors}`, evidence, agentId: id }];
  }
  return [];
}

function quoted(name: string): string {
  return JSON.stringify(name);
}

function inSeconds(ms: number): number {
  return Math.round(ms / 100) / 10;
}

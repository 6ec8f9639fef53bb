import type { Guards, TerminationResult, Tool } from '../../client/index.ts';
import type { Checks } from '../core/checks.ts';
import type { HostedAgent } from '../core/index.ts';

export const AGENT_METHODS = [
  'beginTurn',
  'take',
  'takeNote',
  'confirm',
  'sendBack',
  'commandOfInput',
  'callTool',
  'report',
  'setWaiting',
  'hasHadSubAgents',
  'isSilent',
  'endTurn',
] as const;
export type AgentMethod = (typeof AGENT_METHODS)[number];

/** A pi process's access to its agent: the conversation's root, or a sub-agent held by the root's process. */
export interface AgentHandle extends Checks {
  /** Resolves once the tools and the guards are known, or are known to be out of reach. */
  ready: Promise<void>;
  /** Where a pi that this one starts finds its parent. */
  address: Address;
  /** Whether a closed gate guards the calls. */
  isGated(): boolean;
  /** Calls a method of its `HostedAgent`. The answer is undefined once the root's process has gone. */
  ask<Method extends AgentMethod>(
    method: Method,
    ...args: Parameters<HostedAgent[Method]>
  ): Promise<Awaited<ReturnType<HostedAgent[Method]>> | undefined>;
  /** Only the root has it, and no message on the socket reaches it. */
  release?(): Promise<void>;
  /** Only the root has it: what its user is told of the watches as it leaves. */
  leavingNotice?(): string | undefined;
  /** Only the root has it. */
  setLabel?(label: string): void;
  leave(options: { keep: boolean }): Promise<void>;
}

export interface HandleListeners {
  onTools(tools: Tool[]): void;
  onTerminate(result: TerminationResult): void;
}

export interface Address {
  socket: string;
  agentId: string;
}

export interface Parent extends Address {
  isGated?: boolean;
}

export interface Request {
  call: number;
  method: AgentMethod | keyof Checks;
  args: unknown[];
}

export interface RootState {
  tools: Tool[];
  termination?: TerminationResult;
  guards?: Guards;
}

// On the socket, a line of JSON each.
export type FromChild = { hello: { id: string; parentId: string } } | Request;
export type FromRoot = RootState | { isAlive: true } | { call: number; answer: unknown };

export async function invoke(agent: HostedAgent, method: AgentMethod, args: unknown[]): Promise<never> {
  return Reflect.apply(agent[method], agent, args) as never;
}

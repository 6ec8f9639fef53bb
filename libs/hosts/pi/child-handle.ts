import { randomUUID } from 'node:crypto';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import type { Guards, Hold } from '../../client/index.ts';
import type { Verdict } from '../core/checks.ts';
import { atMost } from '../core/waiting.ts';
import type { AgentHandle, FromChild, FromRoot, HandleListeners, Parent, Request } from './agent-handle.ts';
import { checkAlone, hasClosedGate } from './check-alone.ts';

// A root that is suspended must not hang its sub-agent. One that waits for a gate or a person sends heartbeats.
const MAX_SILENCE_MS = 30_000;

/**
 * The handle of a sub-agent, which calls the root's process over a socket. If that exits, this pi runs on unconnected,
 * under the guards that it last heard of.
 */
export function createChildHandle(parent: Parent, { onTools, onTerminate }: HandleListeners): AgentHandle {
  const id = `pi-${randomUUID()}`;
  const root = connect(parent.socket);
  const send = (message: FromChild): void => void root.write(`${JSON.stringify(message)}\n`);
  const waiting = new Map<number, { resolve(answer?: unknown): void; timer: NodeJS.Timeout }>();
  let guards: Guards | undefined;
  let calls = 0;
  let hasLeft = false;

  const firstState = new Promise<void>((resolve) => {
    const lines = createInterface({ input: root }).on('error', () => root.destroy());
    lines.on('line', (line) => {
      for (const { timer } of waiting.values()) timer.refresh();

      const message: FromRoot = JSON.parse(line);
      if ('call' in message) return waiting.get(message.call)?.resolve(message.answer);
      if (hasLeft || 'isAlive' in message) return;

      guards = message.guards;
      onTools(message.tools);
      if (message.termination) onTerminate(message.termination);
      resolve();
    });

    root.on('error', () => root.destroy());
    root.on('close', () => {
      for (const call of waiting.values()) call.resolve();
      if (!hasLeft) onTools([]);
      resolve();
    });
  });
  send({ hello: { id, parentId: parent.agentId } });

  const request = async <Answer>(method: Request['method'], args: unknown[]): Promise<Answer | undefined> => {
    if (!root.writable) return undefined;

    const call = ++calls;
    const timer = setTimeout(() => root.destroy(), MAX_SILENCE_MS);
    const answered = new Promise((resolve) => waiting.set(call, { resolve, timer }));
    // In JSON, an undefined argument would become null.
    send({ call, method, args: args.filter((arg) => arg !== undefined) });

    const answer = await answered;
    clearTimeout(timer);
    waiting.delete(call);
    return answer as Answer | undefined;
  };

  const isGated = (): boolean => (guards ? hasClosedGate(guards) : parent.isGated === true);

  return {
    ready: atMost(MAX_SILENCE_MS, firstState),
    address: { socket: parent.socket, agentId: id },
    isGated,
    ask: (method, ...args) => request<never>(method, args),
    checkCall: async (call) => (await request<Verdict>('checkCall', [call])) ?? checkAlone(call, guards, isGated()),
    checkStep: async () => (await request<Hold>('checkStep', [])) ?? guards?.hold ?? undefined,

    async leave() {
      hasLeft = true;
      root.end();
    },
  };
}

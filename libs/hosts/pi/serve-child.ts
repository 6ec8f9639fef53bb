import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { type AskUser, type Call, checksOf } from '../core/checks.ts';
import type { HostedAgent, HostedConversation } from '../core/index.ts';
import { AGENT_METHODS, type FromChild, type FromRoot, invoke, type Request, type RootState } from './agent-handle.ts';

const HEARTBEAT_MS = 1_000;

export interface Root {
  conversation: HostedConversation;
  askUser: AskUser | undefined;
  state(): RootState;
  /** For each sub-agent, what tells it of a change at once. */
  updates: Set<() => void>;
}

/** Answers one sub-agent's process until it disconnects, and then ends its agent. */
export async function serveChild(child: Socket, { conversation, askUser, state, updates }: Root): Promise<void> {
  const send = (message: FromRoot): void => void child.write(`${JSON.stringify(message)}\n`);
  const gone = new AbortController();
  let agent: HostedAgent | undefined;
  let heartbeat: NodeJS.Timeout | undefined;
  let lastState: string | undefined;

  const update = (): void => {
    const current = JSON.stringify(state());
    if (current !== lastState) child.write(`${current}\n`);
    lastState = current;
  };

  const answer = async (agent: HostedAgent, { method, args }: Request): Promise<unknown> => {
    const { checkCall, checkStep } = checksOf(conversation, agent, askUser);
    if (method === 'checkCall') return checkCall(args[0] as Call, gone.signal);
    if (method === 'checkStep') return checkStep(gone.signal);
    return AGENT_METHODS.includes(method) ? invoke(agent, method, args) : undefined;
  };

  try {
    for await (const line of createInterface({ input: child })) {
      const message: FromChild = JSON.parse(line);
      if ('hello' in message) {
        await conversation.ready;
        const { id, parentId } = message.hello;
        agent ??= (conversation.agent(parentId) ?? conversation.root).startSubAgent({ id });
        updates.add(update);
        update();
        heartbeat ??= setInterval(() => {
          update();
          send({ isAlive: true });
        }, HEARTBEAT_MS).unref();
      } else if (agent) {
        answer(agent, message).then(
          (answer) => {
            update();
            send({ call: message.call, answer });
          },
          () => child.destroy(),
        );
      }
    }
  } finally {
    gone.abort();
    clearInterval(heartbeat);
    updates.delete(update);
    child.destroy();
    agent?.end();
  }
}

import { devNull } from 'node:os';
import { type AskUser, checksOf } from '../core/checks.ts';
import { HostedConversation, type HostOptions } from '../core/index.ts';
import { listenPrivately, type PrivateSocket } from '../core/private-socket.ts';
import { type AgentHandle, type HandleListeners, invoke } from './agent-handle.ts';
import { hasClosedGate } from './check-alone.ts';
import { type Root, serveChild } from './serve-child.ts';

export interface RootOptions extends Omit<HostOptions, keyof HandleListeners>, HandleListeners {
  onNotice(text: string): void;
  /** Whether the root could start a watch now. If not, neither can a sub-agent. */
  mayWatch(): boolean;
  /** Absent in a headless run. */
  askUser?: AskUser;
}

/** The handle of the root agent. It holds the conversation, and serves the pi processes that this one starts. */
export function createRootHandle(options: RootOptions): AgentHandle {
  const { askUser } = options;
  const updates = new Set<() => void>();
  const updateChildren = (): void => {
    for (const update of updates) update();
  };

  const conversation = new HostedConversation({
    ...options,
    allTools: true,
    onTerminate(result) {
      updateChildren();
      options.onTerminate(result);
    },
    onHold(hold) {
      updateChildren();
      options.onHold?.(hold);
    },
  });

  const root: Root = {
    conversation,
    askUser,
    updates,
    state: () => ({
      tools: options.mayWatch() ? conversation.tools : [],
      termination: conversation.termination,
      guards: conversation.guards,
    }),
  };

  const onError = ({ message }: Error): void =>
    options.onNotice(`Wakeful cannot follow this session's sub-agents. ${message}`);
  let socket: PrivateSocket | undefined;
  try {
    socket = listenPrivately((child) => void Promise.allSettled([serveChild(child, root)]), onError);
  } catch (error) {
    onError(error as Error);
  }

  return {
    ...checksOf(conversation, conversation.root, askUser),
    ready: conversation.ready,
    // With no socket, a sub-agent fails to connect, and runs on as it does when its root has gone.
    address: { socket: socket?.path ?? devNull, agentId: conversation.root.id },
    isGated: () => hasClosedGate(conversation.guards),
    ask: (method, ...args) => invoke(conversation.root, method, args),
    release: () => conversation.release(),
    leavingNotice: () => conversation.leavingNotice,
    setLabel: (label) => void conversation.setLabel(label),
    leave(closing) {
      socket?.close();
      return conversation.close(closing);
    },
  };
}

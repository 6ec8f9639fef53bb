import type { OutputInterface, ToolLoopAgent, ToolSet } from 'ai';
import { Chat } from './chat.ts';
import type { Settings } from './scope.ts';
import type { ConnectOptions } from './types.ts';

export { subAgent } from './sub-agent.ts';
export type { Answered, ConnectOptions, SendOptions, Terminated, Unprompted } from './types.ts';
export type { Chat };

/** Opens a conversation in which an agent has watches and tree monitors. It resolves even if the service is down. */
export async function connect<
  Options,
  Tools extends ToolSet,
  Context extends Record<string, unknown>,
  Output extends OutputInterface,
>(
  agent: ToolLoopAgent<Options, Tools, Context, Output>,
  options: ConnectOptions<NoInfer<Tools>, NoInfer<Options>>,
): Promise<Chat<Tools>> {
  if (!agent?.settings) throw new TypeError('connect() takes a ToolLoopAgent. Make one of your generateText settings.');
  if (typeof options?.onTurn !== 'function') {
    throw new TypeError("connect() needs onTurn, or nobody would see the agent's answers to its wakes.");
  }

  const chat = await Chat.open(agent.settings as unknown as Settings, options as unknown as ConnectOptions);
  return chat as unknown as Chat<Tools>;
}

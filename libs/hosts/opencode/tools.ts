import type { Tool } from '../../client/index.ts';
import { runsCommands } from '../core/watch-tools.ts';
import type { PluginInput, ToolContext, ToolDefinition, UserMessage } from './opencode-api.ts';
import type { Session } from './session.ts';
import type { Sessions } from './sessions.ts';
import { shellRequests } from './shell-requests.ts';
import type { ShellRules } from './shell-rules.ts';

const NAMES = ['Monitor', 'MonitorStop', 'MonitorList', 'MonitorRead', 'MonitorUpdate', 'MonitorInput'];

/**
 * opencode takes a plugin's tools once, before any session. So all six are registered bare. At each step they get the
 * service's definitions, and those that the agent cannot use are hidden.
 */
export class Tools {
  readonly #project: PluginInput;
  readonly #rules: ShellRules;
  readonly #definitions = new Map<string, Tool>();

  constructor(project: PluginInput, rules: ShellRules) {
    this.#project = project;
    this.#rules = rules;
  }

  register(sessions: Sessions): Record<string, ToolDefinition> {
    const toolOf = (name: string): ToolDefinition => ({
      description: name,
      args: {},
      execute: async (input, context) => this.#run(name, input, context, await sessions.get(context.sessionID)),
    });
    return Object.fromEntries(NAMES.map((name) => [name, toolOf(name)]));
  }

  learn(tools: Tool[]): void {
    for (const tool of tools) this.#definitions.set(tool.name, tool);
  }

  define(name: string, output: { description: string; jsonSchema?: object }): void {
    const tool = this.#definitions.get(name);
    if (tool) Object.assign(output, { description: tool.description, jsonSchema: structuredClone(tool.inputSchema) });
  }

  /** `message` is the step's own copy of the prompt, whose `tools` opencode is about to apply. */
  async hideUnusable(session: Session, agent: string, message: UserMessage): Promise<void> {
    const isWithheld = await this.#rules.reasonToWithhold(agent, session.info);
    const usable = isWithheld ? [] : session.conversation.hosted.tools.map(({ name }) => name);
    for (const name of NAMES) if (!usable.includes(name)) message.tools = { ...message.tools, [name]: false };
  }

  async #run(name: string, input: unknown, context: ToolContext, session: Session): Promise<string> {
    const { agent } = session;
    const call = { name, input, callId: context.callID };
    const approved = session.takeApproval(call.callId) || undefined;

    // opencode leaves it to a plugin's tool to apply the rules that name it.
    await context.ask({ permission: name, patterns: ['*'], always: ['*'], metadata: {} });
    if (runsCommands(name)) {
      const reason = await this.#rules.reasonToWithhold(context.agent, session.info);
      if (reason) throw new Error(`Watches are off, since ${reason}.`);

      // The service says what is wrong with a field of another type.
      const { command, workdir } = (input ?? {}) as Record<string, unknown>;
      const script = name === 'MonitorInput' ? agent.commandOfInput(call) : (textOf(command) ?? '');
      // opencode's prompt shows the call's `command`, which input has none of.
      const shown = name === 'MonitorInput' ? { wakefulInput: script } : {};
      for (const request of shellRequests(script, textOf(workdir), this.#project)) {
        await context.ask({ ...request, metadata: { ...request.metadata, ...shown } });
      }
    }
    context.abort.throwIfAborted();

    const { text, isError } = await agent.callTool({
      ...call,
      approved,
      workdir: this.#project.directory,
      env: { ...process.env },
    });
    if (!isError) return text;

    // No hook follows a call that fails.
    await session.steer();
    throw new Error(text);
  }
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

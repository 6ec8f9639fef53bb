import { type ModelMessage, type PrepareStepFunction, ToolLoopAgent, type ToolSet } from 'ai';
import { activityOfCall, resultsIn } from './activity.ts';
import type { Scope, Settings } from './scope.ts';
import { activeToolsOf, allowsWatches, approvalsOf } from './shell-rules.ts';
import { guardTools, watchTools } from './tools.ts';

/** Is told of each message that joins the transcript, in order. */
export interface Recorder {
  addResponse(message: ModelMessage): void;
  addHandover(message: ModelMessage): void;
}

/** A copy of an agent, good for one call, that reports to its conversation and hears from it. */
export function instrument(settings: Settings, scope: Scope, recorder?: Recorder): ToolLoopAgent<never, ToolSet> {
  const { agent, shell } = scope;
  let responsesSeen = 0;
  let mayWatch = false;

  const catchUp = (responseMessages: ModelMessage[]): void => {
    for (const message of responseMessages.slice(responsesSeen)) {
      recorder?.addResponse(message);
      for (const result of resultsIn(message)) agent.report(result);
    }
    responsesSeen = responseMessages.length;
  };

  const steer = (messages: ModelMessage[]): ModelMessage[] => {
    const handover = agent.take();
    if (!handover) return messages;

    const message: ModelMessage = { role: 'user', content: handover.text };
    recorder?.addHandover(message);
    agent.confirm(handover.id);
    return [...messages, message];
  };

  // It works on what the agent's own `prepareCall` gives, which may have other tools and rules than its settings.
  const adapt = (call: Settings & { experimental_sandbox?: unknown }): Settings => {
    const tools = call.tools ?? {};
    const allows = (activeTools: readonly string[] | undefined, sandbox: unknown): boolean =>
      scope.mayWatch && allowsWatches(shell, { tools, activeTools, isSandboxed: sandbox !== undefined });

    // A call that the user has approved runs ahead of the first step.
    mayWatch = allows(call.activeTools, call.experimental_sandbox);
    const pair = scope.mayWatch && call.experimental_sandbox === undefined ? watchTools(scope, tools) : {};

    const prepareStep: PrepareStepFunction<ToolSet> = async (step) => {
      scope.stopped.throwIfAborted();
      catchUp(step.responseMessages);

      const messages = steer(step.messages);
      const own = await call.prepareStep?.({ ...step, messages });
      const activeTools = own?.activeTools ?? call.activeTools;
      mayWatch = allows(activeTools, own?.experimental_sandbox ?? step.experimental_sandbox);

      return {
        ...own,
        messages: own?.messages ?? messages,
        activeTools: 'Monitor' in pair ? activeToolsOf({ tools, activeTools }, mayWatch) : activeTools,
      };
    };

    return {
      ...call,
      tools: { ...guardTools(tools, () => ({ ...scope, mayWatch })), ...pair },
      toolApproval: approvalsOf(call, shell),
      prepareStep,
      onLanguageModelCallEnd(event) {
        for (const activity of activityOfCall(event)) agent.report(activity);
        return call.onLanguageModelCallEnd?.(event);
      },
    } as Settings;
  };

  return new ToolLoopAgent<never, ToolSet>({
    ...settings,
    async prepareCall(call) {
      const own: unknown = (await settings.prepareCall?.(call)) ?? call;
      return adapt(own as Settings) as unknown as typeof call;
    },
    onEnd(event) {
      catchUp(event.responseMessages);
      return (settings.onEnd ?? settings.onFinish)?.(event);
    },
  });
}

import type { Hold } from '../../client/index.ts';
import type { HostedAgent } from './hosted-agent.ts';
import type { HostedConversation } from './hosted-conversation.ts';
import type { ToolCall } from './watch-tools.ts';

export type Call = Pick<ToolCall, 'name' | 'input' | 'callId'>;

/** `approved` says that a person was asked and agreed. `hold` is set if that is why the call does not run. */
export type Verdict = { runs: true; approved: boolean } | { runs: false; reason: string; hold?: Hold };

/** What an agent waits for before it acts. Either may last as long as a person takes. */
export interface Checks {
  checkCall(call: Call, signal?: AbortSignal): Promise<Verdict>;
  /** Before each call of the model. Gives the hold at which the agent must stop, if any. */
  checkStep(signal?: AbortSignal): Promise<Hold | undefined>;
}

export interface Question {
  /** The gate's. */
  message: string;
  call: Call;
  isFromSubAgent: boolean;
}

/** Resolves with whether the user agrees. */
export type AskUser = (question: Question, signal?: AbortSignal) => Promise<boolean>;

/** The checks of one agent. `askUser` is absent where nobody can be asked. `staysOpen` is false for a one-shot run. */
export function checksOf(
  conversation: HostedConversation,
  agent: HostedAgent,
  askUser: AskUser | undefined,
  staysOpen: boolean = askUser !== undefined,
): Checks {
  const isFromSubAgent = agent !== conversation.root;

  // A sub-agent's context ends with its run, so it waits where a person can come back to the session.
  const checkStep = async (signal?: AbortSignal): Promise<Hold | undefined> => {
    await conversation.ready;
    if (isFromSubAgent && staysOpen) await conversation.untilReleased(signal);
    return conversation.hold;
  };

  // The dialog is the root's, so the host's own events would not say that a sub-agent waits.
  const ask: AskUser = async (question, signal) => {
    if (!askUser) return false;

    agent.setWaiting(true);
    try {
      return await askUser(question, signal);
    } finally {
      agent.setWaiting(false);
    }
  };

  const checkCall = async (call: Call, signal?: AbortSignal): Promise<Verdict> => {
    await checkStep(signal);
    const before = agent.refusal();
    if (before) return { runs: false, reason: before, hold: conversation.hold };

    const { decision, monitor, message = '' } = await agent.gate(call);
    const shown = call.name === 'MonitorInput' ? { ...call, input: { text: agent.commandOfInput(call) } } : call;
    const approved = decision === 'ask' && (await ask({ message, call: shown, isFromSubAgent }, signal));

    // The refusal of a hold says to end the turn, which a sub-agent that has waited it out must not read.
    if (conversation.hold && !(await checkStep(signal)) && decision === 'deny') return checkCall(call, signal);

    // A model or a person may have taken long, and a monitor may have spoken meanwhile.
    const after = decision === 'deny' && !conversation.hold ? message : agent.refusal();
    if (after) return { runs: false, reason: after, hold: conversation.hold };
    if (decision === 'pass' || approved) return { runs: true, approved };

    const reason = `The monitor "${monitor}" had the user asked, who did not agree, so this call was not run.\n${message}`;
    return { runs: false, reason };
  };

  return { checkCall, checkStep };
}

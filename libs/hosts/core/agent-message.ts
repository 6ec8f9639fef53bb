import { AUTOMATIC } from '../../client/automatic-message.ts';
import { type Delivery, describeEnding, type Hold, type Resumed, type TerminationResult } from '../../client/index.ts';
import { resumedText } from '../../client/resumed-text.ts';

export const ROOT = 'root';

/** Something for an agent to read: a delivery, news of a watch whose last wake was lost, or the note of a resumption. */
export interface AgentMessage {
  /** A kind that a later release adds is treated as an inject. */
  kind: 'wake' | 'interrupt' | 'inject';
  agentId: string;
  chainDepth: number;
  text: string;
  /** The watch whose ending it tells of. */
  endsWatch?: string;
  /** It tells of a release, which an agent that is running must read too. */
  isRelease?: boolean;
  /** It starts no turn, and is read with the next. */
  isNote?: boolean;
  delivery?: Delivery;
}

/** What is known of a watch that an agent waits on. */
export interface AwaitedWatch {
  monitorId: string;
  agentId: string;
  description: string;
  /** The chain depth of its wakes. */
  chainDepth: number;
}

export function toAgentMessage(delivery: Delivery): AgentMessage {
  const { agentId, chainDepth, text } = delivery;
  const kind = delivery.kind === 'wake' || delivery.kind === 'interrupt' ? delivery.kind : 'inject';
  const endsWatch = delivery.kind === 'wake' && delivery.body.terminal ? delivery.body.monitorId : undefined;
  const isRelease = delivery.kind === 'inject' && delivery.body.released;
  return { kind, agentId, chainDepth, text, endsWatch, isRelease, delivery };
}

/**
 * Tells of an ending whose wake was lost. `watch` is absent if the service has forgotten it, as after a lease expired.
 */
export function lostEndingMessage(
  { monitorId, agentId, description, chainDepth }: AwaitedWatch,
  watch?: Parameters<typeof describeEnding>[0],
): AgentMessage {
  const how = watch ? `${watch.state}. ${describeEnding(watch)}` : 'the service no longer knows of it.';
  const text =
    `${AUTOMATIC} Watch ${monitorId} ${JSON.stringify(description)} has ended: ${how}\n` +
    'Gap: its last message was lost, so look at the source again.';
  return { kind: 'wake', agentId, chainDepth, text, endsWatch: monitorId };
}

export function resumedMessage(news: Omit<Resumed, 'text'>): AgentMessage {
  return { kind: 'wake', agentId: ROOT, chainDepth: 0, text: resumedText(news), isNote: true };
}

export function describeTermination({ monitor, message, name, exception }: TerminationResult): string {
  return `The monitor "${monitor}" terminated this conversation. ${message}\n${name} ${JSON.stringify(exception)}`;
}

/** For the user. `how` says how to release it from inside the host, if there is a way. */
export function describeHold(id: string, { monitor, message }: Hold, how?: string): string {
  const command = `wakeful release ${/^[\w.-]+$/.test(id) ? id : `'${id.replaceAll("'", "'\\''")}'`}`;
  return `The monitor "${monitor}" has put this conversation on hold. ${message}\nTo go on, ${how ? `${how}, or ` : ''}run: ${command}`;
}

/** For the user: a line for each of these in which a monitor speaks. */
export function describeDirectives(deliveries: Delivery[]): string[] {
  return deliveries.flatMap(({ kind, body }) => (kind === 'wake' ? [] : `Monitor "${body.monitor}": ${body.message}`));
}

/** Interrupts first, then high-priority injects, then the rest as they came. */
export function inPriorityOrder(messages: AgentMessage[]): AgentMessage[] {
  const rank = ({ kind, delivery }: AgentMessage): number => {
    if (kind === 'interrupt') return 0;
    return delivery?.kind === 'inject' && delivery.body.priority === 'high' ? 1 : 2;
  };
  return messages.toSorted((left, right) => rank(left) - rank(right));
}

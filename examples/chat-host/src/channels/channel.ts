export interface Incoming {
  /** The same if the service sends this message again. */
  id: string;
  userId: string;
  /** Its chat or thread, in a form that `send` takes. */
  address: string;
  text: string;
  /** False for a message that does not address the agent. It is then taken only in one of the agent's threads. */
  isAddressed: boolean;
  /** The user wants this chat's conversation ended, and a new one. */
  isReset?: boolean;
}

/** A press of Allow or Refuse. */
export interface Press {
  userId: string;
  address: string;
  approvalId: string;
  isAllowed: boolean;
}

/** What to tell whoever pressed, and whether the buttons are to go. */
export interface PressResult {
  text: string;
  isClosed: boolean;
}

export interface Listener {
  onConnected(): void;
  onMessage(message: Incoming): void;
  onPress(press: Press): PressResult;
}

/** A request that was surely not carried out: it may be made again after a wait, or its chat takes no more messages. */
export type Refusal = { retryInMs: number } | 'gone';

/** A chat service. */
export interface Channel {
  name: string;
  allowedUsers: string[];
  /** A sentence for a user whose conversation has been terminated. */
  howToBeginAnew: string;
  /** Of one message, once escaped. */
  maxLength: number;
  /** Keeps text from becoming a mention or markup. It lengthens no character more than it would that one alone. */
  escape(text: string): string;
  /** Settles when the connection is lost. */
  listen(listener: Listener): Promise<void>;
  /** One request, never repeated. With an approval's id, the message has Allow and Refuse. */
  send(address: string, escaped: string, approvalId?: string): Promise<void>;
  /** Undefined for an error that leaves it in doubt whether a message arrived. */
  refusalIn(error: unknown): Refusal | undefined;
}

const NO_CONNECTION = [
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'ENETUNREACH',
  'EHOSTUNREACH',
  'UND_ERR_CONNECT_TIMEOUT',
];

/** A request that failed to connect was certainly not sent. */
export function unconnected(error: unknown): Refusal | undefined {
  if (!(error instanceof Error)) return undefined;
  return 'code' in error && NO_CONNECTION.includes(String(error.code))
    ? { retryInMs: 1_000 }
    : unconnected(error.cause);
}

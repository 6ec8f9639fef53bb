import { resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { type StartReceipt, type StartRequest, type StopReceipt, type Wake, WakefulError } from '../../client/index.ts';
import { digest } from './bound-event.ts';
import { type Connection, isLostLink, type Link } from './link.ts';

export interface ToolCall {
  name: string;
  /** The model's arguments, unchecked. */
  input: unknown;
  /** The tool call's id. Repeating a `Monitor` call with it starts nothing more. */
  callId: string;
  /** Where the agent's shell is now. Default: the conversation's workspace. */
  workdir?: string;
  /** The environment of the agent's shell. Default: this process's. */
  env?: Record<string, string | undefined>;
}

export interface ToolResult {
  /** For the model. */
  text: string;
  isError: boolean;
}

/** Hints that let no permission rule take `Monitor` for less than a shell. */
export function hintsOf(name: string): Record<'readOnlyHint' | 'destructiveHint' | 'openWorldHint', boolean> {
  return { readOnlyHint: false, destructiveHint: name === 'Monitor', openWorldHint: name === 'Monitor' };
}

export function refused(text: string): ToolResult {
  return { text, isError: true };
}

export function startWatch(link: Link, call: ToolCall, origin: StartRequest['origin']): Promise<StartReceipt> {
  const { callId, workdir, env = process.env } = call;
  const input = argumentsOf(call);

  const hostsOwn = ['origin', 'env'].find((field) => field in input);
  if (hostsOwn) throw new Error(`"${hostsOwn}" is not an argument of Monitor. Leave it out.`);

  return twice(link, async ({ client, isLocal }) => {
    const request = { ...input, origin } as StartRequest;
    // Another computer has other folders, and is not to be sent this one's secrets.
    if (isLocal) request.env = env as Record<string, string>;
    if (isLocal && workdir && typeof (request.workdir ?? '') === 'string') {
      request.workdir = resolve(workdir, request.workdir ?? '');
    }

    try {
      return await client.startWatch(request, {
        idempotencyKey: /^[!-~]{1,200}$/.test(callId) ? callId : digest(callId),
      });
    } catch (error) {
      if (!(error instanceof WakefulError && error.code === 'idempotency_conflict')) throw error;

      // Some model servers number the calls of every answer from zero.
      return client.startWatch(request, { idempotencyKey: digest(JSON.stringify([callId, input])) });
    }
  });
}

export function stopWatch(link: Link, call: ToolCall): Promise<StopReceipt> {
  const { monitor_id: id, quiet = false } = argumentsOf(call);
  if (typeof id !== 'string' || !/^[\w-]+$/.test(id)) throw new Error('Give monitor_id as Monitor returned it.');
  if (typeof quiet !== 'boolean') throw new Error('Give quiet as true or false.');

  return twice(link, ({ client }) => client.stopWatch(id, { quiet }));
}

/** Puts an earlier wake's news into the result of a quiet stop. */
export function withWake(receipt: StopReceipt, wake: Wake): StopReceipt {
  return {
    ...receipt,
    last_lines: [...wake.events.map(stripVTControlCharacters), ...(receipt.last_lines ?? [])],
    dropped_lines: wake.droppedSinceLastWake + (receipt.dropped_lines ?? 0),
    stderr_tail: receipt.stderr_tail ?? (stripVTControlCharacters(wake.stderrTail ?? '') || undefined),
  };
}

function argumentsOf({ name, input }: ToolCall): Record<string, unknown> {
  if (typeof input === 'object' && input !== null && !Array.isArray(input)) return input as Record<string, unknown>;
  throw new Error(`Give the arguments of ${name} as an object.`);
}

/** The service may have restarted since the last request. Both tools are safe to repeat. */
async function twice<T>(link: Link, call: (connection: Connection) => Promise<T>): Promise<T> {
  const connection = await link.connect({ mayStart: true });
  try {
    return await call(connection);
  } catch (error) {
    if (!isLostLink(error)) throw error;

    link.lose(connection);
    return call(await link.connect({ mayStart: true }));
  }
}

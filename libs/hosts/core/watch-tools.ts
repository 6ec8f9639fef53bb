import { resolve } from 'node:path';
import {
  type HostSandbox,
  type InputReceipt,
  type InputRequest,
  type StartReceipt,
  type StartRequest,
  type StopReceipt,
  type UpdateReceipt,
  WakefulError,
} from '../../client/index.ts';
import { digest } from './bound-event.ts';
import { type Connection, explainOlderService, isLostLink, type Link } from './link.ts';
import type { Shared } from './shared.ts';

const SANDBOX_ELSEWHERE =
  "The agent's shell has a sandbox, whose paths are this computer's, and the service at WAKEFUL_URL may be on another. " +
  'Nothing was run. Use the local service.';

export interface ToolCall {
  name: string;
  /** The model's arguments, unchecked. */
  input: unknown;
  /** The tool call's id. Repeating a `Monitor` or `MonitorInput` call with it does nothing more. */
  callId: string;
  /** Where the agent's shell is now. Default: the conversation's workspace. */
  workdir?: string;
  /** The environment of the agent's shell. Default: this process's. */
  env?: Record<string, string | undefined>;
  /** Values to redact from the output that are not in `env`, such as the host's own keys. */
  secrets?: string[];
  /** The limits of the agent's shell. `Monitor` starts under them, and `MonitorInput` reaches only a watch that did. */
  sandbox?: HostSandbox;
  /** A gate had the user asked about this call, and they agreed. */
  approved?: boolean;
}

export interface ToolResult {
  /** For the model. */
  text: string;
  isError: boolean;
}

export function isReadTool(name: string): name is 'MonitorList' | 'MonitorRead' {
  return name === 'MonitorList' || name === 'MonitorRead';
}

/** Input may go to a shell, so it is as much a command as a watch's own. */
export function runsCommands(name: string): boolean {
  return name === 'Monitor' || name === 'MonitorInput';
}

/** Hints that let no permission rule take `Monitor` or `MonitorInput` for less than a shell. */
export function hintsOf(name: string): Record<'readOnlyHint' | 'destructiveHint' | 'openWorldHint', boolean> {
  return { readOnlyHint: isReadTool(name), destructiveHint: runsCommands(name), openWorldHint: runsCommands(name) };
}

export function refused(text: string): ToolResult {
  return { text, isError: true };
}

export function startWatch(link: Link, call: ToolCall, origin: StartRequest['origin']): Promise<StartReceipt> {
  const { workdir, env = process.env, secrets, sandbox } = call;
  const input = argumentsOf(call);

  const hostsOwn = ['origin', 'env', 'secrets', 'sandbox'].find((field) => field in input);
  if (hostsOwn) throw new Error(`"${hostsOwn}" is not an argument of Monitor. Leave it out.`);

  return withReconnect(link, async ({ client, isLocal }) => {
    if (sandbox && !isLocal) throw new Error(SANDBOX_ELSEWHERE);

    const request = { ...input, origin, sandbox } as StartRequest;
    // Another computer has other folders, and is not to be sent this one's secrets.
    if (isLocal) Object.assign(request, { env, secrets });
    if (isLocal && workdir && typeof (request.workdir ?? '') === 'string') {
      request.workdir = resolve(workdir, request.workdir ?? '');
    }

    return withKey(call, (idempotencyKey) => client.startWatch(request, { idempotencyKey })).catch(explainOlderService);
  });
}

export function updateWatch(link: Link, call: ToolCall): Promise<UpdateReceipt> {
  const { monitor_id: id, ...changes } = argumentsOf(call);
  checkWatchId(id);
  return withReconnect(link, ({ client }) => client.updateWatch(id, changes));
}

export function sendInput(link: Link, call: ToolCall, origin: InputRequest['origin']): Promise<InputReceipt> {
  const { monitor_id: id, ...input } = argumentsOf(call);
  checkWatchId(id);
  const hostsOwn = ['origin', 'sandbox'].find((field) => field in input);
  if (hostsOwn) throw new Error(`"${hostsOwn}" is not an argument of MonitorInput. Leave it out.`);

  return withReconnect(link, ({ client }) =>
    withKey(call, (idempotencyKey) =>
      client.sendInput(id, { ...input, origin, sandbox: call.sandbox }, { idempotencyKey }),
    ),
  ).catch(explainOlderService);
}

export async function stopWatch(shared: Shared, call: ToolCall): Promise<StopReceipt> {
  const { link, mailbox, watches } = shared;
  const { monitor_id: id, quiet = false } = argumentsOf(call);
  checkWatchId(id);
  if (typeof quiet !== 'boolean') throw new Error('Give quiet as true or false.');

  if (!quiet) return withReconnect(link, ({ client }) => client.stopWatch(id));

  // Wakes are taken as they come, so one may be waiting here. It goes back, for its lines to be in the answer.
  mailbox.giveUp(mailbox.waiting.filter(({ delivery }) => delivery?.kind === 'wake' && delivery.body.monitorId === id));
  await shared.sendReceipts();

  const receipt = await withReconnect(link, ({ client }) => client.stopWatch(id, { quiet }));
  watches.markRead(id);
  return receipt;
}

export async function runReadTool(link: Link, name: 'MonitorList' | 'MonitorRead', input: unknown): Promise<string> {
  // Some models send no arguments at all to a tool that needs none.
  const args = argumentsOf({ name, input: input ?? {} });
  return (await withReconnect(link, ({ client }) => client.runTool(name, args))).text;
}

function argumentsOf({ name, input }: Pick<ToolCall, 'name' | 'input'>): Record<string, unknown> {
  if (typeof input === 'object' && input !== null && !Array.isArray(input)) return input as Record<string, unknown>;
  throw new Error(`Give the arguments of ${name} as an object.`);
}

function checkWatchId(id: unknown): asserts id is string {
  if (typeof id !== 'string' || !/^[\w-]+$/.test(id)) throw new Error('Give monitor_id as Monitor returned it.');
}

async function withKey<T>({ callId, input }: ToolCall, request: (idempotencyKey: string) => Promise<T>): Promise<T> {
  try {
    return await request(/^[!-~]{1,200}$/.test(callId) ? callId : digest(callId));
  } catch (error) {
    if (!(error instanceof WakefulError && error.code === 'idempotency_conflict')) throw error;

    // Some model servers number the calls of every answer from zero.
    return request(digest(JSON.stringify([callId, input])));
  }
}

/** The service may have restarted since the last request. Every tool is safe to repeat. */
async function withReconnect<T>(link: Link, call: (connection: Connection) => Promise<T>): Promise<T> {
  const connection = await link.connect({ mayStart: true });
  try {
    return await call(connection);
  } catch (error) {
    if (!isLostLink(error)) throw error;

    link.lose(connection);
    return call(await link.connect({ mayStart: true }));
  }
}

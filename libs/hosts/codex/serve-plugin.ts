import { Server } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { ALL_TOOLS } from '../../client/all-tools.ts';
import type { ToolResult } from '../core/index.ts';
import { refused } from '../core/watch-tools.ts';
import { asMcpTool, handleTools } from '../mcp/tool-server.ts';
import { NO_HOOKS } from './calls.ts';
import { confirmWith } from './confirm.ts';
import { Daemon } from './daemon.ts';
import { readLaunch } from './launch.ts';
import { OneShot } from './one-shot.ts';
import { type Answer, HOOK_TOOL, type Hook } from './plugin.ts';
import { askRoot, hasRoot, listenForSubAgents, type ServerCall } from './relay.ts';
import { SANDBOX_CAPABILITY } from './sandbox.ts';
import { type PluginContext, Session } from './session.ts';

// Codex kills a server two seconds after it has asked it to stop.
const FLUSH_MS = 500;
// Newer models are shown this, and must look for the tools themselves.
const INSTRUCTIONS =
  'Monitor runs a command in the background and wakes you with its output. Use it instead of polling.';

/** The plugin's MCP server for one thread. It offers the tools and answers the hooks. Gives what ends it. */
export async function servePlugin(version: string, codexArguments: string[]): Promise<() => Promise<void>> {
  const { socket, isOneShot } = readLaunch(codexArguments);
  const capabilities = { tools: {}, experimental: SANDBOX_CAPABILITY };
  const server = new Server({ name: 'wakeful', version }, { capabilities, instructions: socket && INSTRUCTIONS });
  const plugin: PluginContext = {
    daemon: socket ? new Daemon(socket, version) : undefined,
    oneShot: isOneShot ? new OneShot() : undefined,
    confirm: confirmWith(server),
  };

  /** The first hook says whose server this is: the root's, which holds the session, or a sub-agent's. */
  let role: { plugin: string; rootId: string; session?: Session; listening?: Promise<() => void> } | undefined;

  const begin = (threadId: string, hook: Hook): typeof role => {
    const { plugin: id, session_id: rootId } = hook;
    if (threadId !== rootId && hasRoot(rootId)) return { plugin: id, rootId };

    const session = new Session(threadId, hook, plugin);
    const listening = listenForSubAgents(threadId, route).catch((error: Error) => {
      session.tell(`Wakeful will guard each sub-agent as a session of its own. ${error.message}`);
      return () => undefined;
    });
    return { plugin: id, rootId, session, listening };
  };

  const answer = async (call: ServerCall): Promise<ToolResult> => {
    const { name, input, meta } = call;
    const threadId = String(meta.threadId);
    const hook = name === HOOK_TOOL ? (input as unknown as Hook) : undefined;
    if (hook) role ??= begin(threadId, hook);

    if (!role) return refused(NO_HOOKS);
    // Installed for both the user and the project, each hook comes twice.
    if (hook && hook.plugin !== role.plugin) return printed(undefined);
    if (!role.session) return askRoot(role.rootId, call);

    if (hook) return printed(await role.session.answer(threadId, hook, meta));
    return role.session.callTool(threadId, { name, input, callId: String(meta.callId) }, meta);
  };

  const route = (call: ServerCall): Promise<ToolResult> => answer(call).catch((error: Error) => failed(call, error));

  handleTools(server, {
    // Codex lists them once, before it says which thread this is, and may keep the list for other threads.
    list: async () => (socket ? ALL_TOOLS.map(asMcpTool) : []),
    call: (name, input, { _meta: meta = {} }) => route({ name, input, meta }),
  });
  // This speaks only the protocol in which a server may ask the user in the middle of a hook.
  await server.connect(new StdioServerTransport());

  return async () => {
    (await role?.listening)?.();
    await Promise.all([server.close(), role?.session?.close(FLUSH_MS)]);
  };
}

function printed(answer: Answer): ToolResult {
  return { text: JSON.stringify(answer ?? {}), isError: false };
}

function failed({ name, input }: ServerCall, { message }: Error): ToolResult {
  if (name !== HOOK_TOOL || input.hook_event_name !== 'PreToolUse') return refused(message);

  const permissionDecisionReason = `Wakeful could not check this call, so it was not run. ${message}`;
  return printed({
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason },
  });
}

import { randomUUID } from 'node:crypto';
import { refused } from '../core/watch-tools.ts';
import { asMcpTool, serveTools } from '../mcp/tool-server.ts';
import { ExitReport } from './exit-report.ts';
import { findLaunch } from './find-launch.ts';
import { tellUser } from './hooks-off.ts';
import { OneShot } from './one-shot.ts';
import { outdatedNotice } from './outdated.ts';
import { HOOK_TOOL, type Hook } from './plugin.ts';
import { SandboxedCalls } from './sandbox/sandboxed-calls.ts';
import { type Answer, type PluginContext, Session } from './session.ts';
import { Waiters } from './waiter.ts';
import { WatchPermissions } from './watch-permissions.ts';

// Claude Code kills a server half a second after it has asked it to stop.
const FLUSH_MS = 200;
// Hooks still run for a moment after the change that turns them off.
const SETTINGS_DELAY_MS = 5_000;
const SHOWS_NOTICES = ['UserPromptSubmit', 'PreToolUse', 'PostToolBatch', 'Stop'];
const RESTARTED = "Wakeful's plugin server had died, and runs again. Its monitors may have missed a step.";

/** The plugin's MCP server. It holds the conversation, offers its tools and answers the hooks. Gives what ends it. */
export function servePlugin(version: string, claudeArguments: string[]): () => Promise<void> {
  const project = process.env.CLAUDE_PROJECT_DIR ?? process.cwd();
  const { launch, startFolder } = findLaunch(claudeArguments, project);
  const permissions = new WatchPermissions(launch, project, startFolder);
  const notices = new Set<string>();
  const exitReport = new ExitReport();
  const oneShot = launch.isOneShot ? new OneShot(exitReport) : undefined;

  const plugin: PluginContext = {
    launch,
    project,
    permissions,
    sandboxedCalls: new SandboxedCalls((text) => notices.add(text)),
    waiters: launch.isOneShot
      ? undefined
      : new Waiters({
          onArmed: () => session.offerMail(),
          onError: ({ message }) => notices.add(`Wakeful cannot wake this session. ${message}`),
        }),
    oneShot,
    onTools: () => server.toolsChanged(),
    onGuards: (line) => notices.add(line),
    onNotice(text) {
      notices.add(text);
      if (oneShot) exitReport.add(text);
    },
  };
  if (plugin.waiters?.followsCrash) notices.add(RESTARTED);
  const outdated = outdatedNotice();
  if (outdated) plugin.onNotice(outdated);

  let hooksOff = permissions.whyHooksAreOff();
  let session = new Session(process.env.CLAUDE_CODE_SESSION_ID ?? randomUUID(), plugin, hooksOff);
  let isOver = false;
  let settingsHoldFrom = 0;
  let leftBehind: string | undefined;

  const noteHooksOff = async (reason: string | undefined): Promise<void> => {
    const before = hooksOff;
    if (reason === before) return;

    hooksOff = reason;
    settingsHoldFrom = performance.now() + SETTINGS_DELAY_MS;
    if (reason) plugin.waiters?.wake(tellUser(reason));
    await session.conversation.setUnguarded(reason ?? null);
    for (const notice of notices) if (before && notice.includes(before)) notices.delete(notice);
  };

  /** At `/clear` and `/resume`. The user reads of its watches with the next prompt. */
  const leaveSession = (): Promise<void> => {
    leftBehind = session.conversation.leavingNotice ?? leftBehind;
    return session.close();
  };

  const answer = async (hook: Hook, signal: AbortSignal): Promise<Answer> => {
    const event = hook.hook_event_name;
    permissions.note(hook);
    plugin.waiters?.listen();
    if (event === 'ConfigChange') return void (await noteHooksOff(permissions.whyHooksAreOff()));

    if (event === 'SessionEnd') {
      isOver = true;
      return void (await leaveSession());
    }
    if (isOver || hook.session_id !== session.id) {
      void leaveSession();
      [session, isOver] = [new Session(hook.session_id, plugin), false];
    }
    // Whatever the settings seemed to say, hooks run.
    if ((event === 'UserPromptSubmit' || event === 'PreToolUse') && performance.now() > settingsHoldFrom)
      await noteHooksOff(undefined);

    const output = await session.answer(hook, signal);
    // What a sub-agent's hook or a blocked prompt's hook prints is not shown to the user.
    const isBlocked = event === 'UserPromptSubmit' && output?.decision === 'block';
    if (!SHOWS_NOTICES.includes(event) || hook.agent_id || isBlocked || signal.aborted) return output;

    const systemMessage = [leftBehind, ...notices, output?.systemMessage].filter(Boolean).join('\n') || undefined;
    notices.clear();
    leftBehind = undefined;
    return { ...output, systemMessage };
  };

  const server = serveTools({
    version,
    instructions: hooksOff && tellUser(hooksOff),
    async list() {
      await session.conversation.ready;
      return permissions.withheld() ? [] : session.conversation.tools.map(asMcpTool);
    },
    async call(name, input, { _meta, signal }) {
      const callId = _meta?.['claudecode/toolUseId'];
      if (name === HOOK_TOOL) {
        const output = await answer(input as Hook, signal).catch((error: Error) => denyOrThrow(input as Hook, error));
        return { text: JSON.stringify(output ?? {}), isError: false };
      }
      return typeof callId === 'string'
        ? session.callTool(name, input, callId)
        : refused('This server is for Claude Code.');
    },
  });

  return async () => {
    for (const notice of [leftBehind, session.conversation.leavingNotice]) if (notice) exitReport.add(notice);
    plugin.waiters?.close();
    await Promise.all([server.close(), session.close(FLUSH_MS)]);
  };
}

/** Claude Code runs a call whose hook has failed, though a gate might have stopped it. */
function denyOrThrow({ hook_event_name: hookEventName }: Hook, error: Error): Answer {
  if (hookEventName !== 'PreToolUse') throw error;

  const permissionDecisionReason = `Wakeful could not check this call, so it was not run. ${error.message}`;
  return { hookSpecificOutput: { hookEventName, permissionDecision: 'deny', permissionDecisionReason } };
}

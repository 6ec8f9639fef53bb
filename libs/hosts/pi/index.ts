// The files that `wakeful install pi` has written import this one by its path.
import { findLocalService } from '../core/find-service.ts';
import { labelOf } from '../core/label.ts';
import type { Pi } from './pi-api.ts';
import { Session, withSilentAnswer } from './session.ts';
import { ShellRules } from './shell-rules.ts';
import { RELEASE_COMMAND } from './user-view.ts';

/** `node` runs the `wakeful` command, since pi itself may be a binary. */
export function extend(pi: Pi, { node }: { node: string }): void {
  const rules = new ShellRules(pi);
  let session: Session | undefined;

  // Installed for both the user and the project, it is loaded twice.
  const loaded = globalThis as { wakefulPiSessions?: WeakSet<object>; wakefulPiLeavingNotice?: string };
  loaded.wakefulPiSessions ??= new WeakSet();
  const taken = loaded.wakefulPiSessions;

  pi.on('session_start', (_event, context) => {
    if (taken.has(context.sessionManager)) return;

    taken.add(context.sessionManager);
    session = new Session(pi, context, rules, findLocalService(node));
    if (loaded.wakefulPiLeavingNotice) context.ui.notify(loaded.wakefulPiLeavingNotice, 'info');
    loaded.wakefulPiLeavingNotice = undefined;
    // Here, since pi would rename a command that both copies registered.
    pi.registerCommand(RELEASE_COMMAND, {
      description: "Lift a monitor's hold, so that the agent goes on",
      handler: async () => session?.release(),
    });
  });

  pi.on('session_shutdown', async ({ reason }, context) => {
    const ending = session;
    session = undefined;
    if (ending) taken.delete(context.sessionManager);

    // At a quit the screen has been given up already. At a change of sessions it is about to be cleared.
    const notice = reason === 'reload' ? undefined : ending?.handle.leavingNotice?.();
    if (notice && reason === 'quit') console.error(notice);
    else if (notice) loaded.wakefulPiLeavingNotice = notice;
    await ending?.leave({ keep: reason === 'reload' });
  });

  pi.on('input', async (input) => ({ action: (await session?.admitsInput(input)) === false ? 'handled' : 'continue' }));
  pi.on('session_info_changed', (_event, { cwd }) => session?.handle.setLabel?.(labelOf(cwd, pi.getSessionName())));
  pi.on('session_compact', () => session?.usage.report());
  pi.on('session_tree', () => session?.usage.report());
  pi.on('ui_prompt_start', () => session?.noteDialog(true));
  pi.on('ui_prompt_end', () => session?.noteDialog(false));
  pi.on('agent_start', () => session?.startRun());
  pi.on('context', ({ messages }) => session && { messages: messages.map(withSilentAnswer) });
  pi.on('turn_start', () => session?.startStep());
  pi.on('tool_call', (event) => session?.blockTool(event));
  pi.on('agent_settled', ({ aborted }) => session?.settle(aborted));

  pi.on('before_agent_start', async () => {
    const message = await session?.noteForPrompt();
    return message && { message };
  });

  pi.on('message_end', async (event) => {
    const message = await session?.noteMessage(event.message);
    return message && { message };
  });

  pi.on('turn_end', async ({ entries, toolResults, outcome }) => {
    // After a final answer, mail starts a turn of its own, which may then be a silent one.
    const message = toolResults.length > 0 && outcome === 'completed' ? await session?.steer() : undefined;
    return message && { entries: [...entries, { type: 'custom_message', ...message }], continue: true };
  });

  pi.on('agent_before_settle', async ({ entries, outcome, continue: goesOn }) => {
    const message = outcome === 'completed' && !goesOn ? await session?.sendBack() : undefined;
    return message && { entries: [...entries, { type: 'custom_message', ...message }], continue: true };
  });
}

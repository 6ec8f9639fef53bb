// The files that `wakeful install opencode` has written import this one by its path.
import { findLocalService } from '../core/find-service.ts';
import { shareSearches } from '../core/share-searches.ts';
import { nameOf } from './activity.ts';
import { findMode } from './mode.ts';
import type { Hooks, PluginInput } from './opencode-api.ts';
import { keyOf } from './own-parts.ts';
import { Sessions } from './sessions.ts';
import { ShellRules } from './shell-rules.ts';
import { beforeStopSignal } from './stop-signals.ts';
import { Tools } from './tools.ts';
import { COMMANDS } from './user-view.ts';

const DESCRIPTIONS = {
  [COMMANDS.release]: "Lift a monitor's hold, so that the agent goes on",
  [COMMANDS.allow]: 'Agree to the call that a gate asks about',
  [COMMANDS.deny]: 'Refuse the call that a gate asks about',
};

/** Called for each project that opencode opens. `node` runs the `wakeful` command, since opencode runs on Bun. */
export function plugin(input: PluginInput, { node }: { node: string }): Partial<Hooks> {
  const { client, directory } = input;

  // Installed for both the user and the project, it is loaded twice.
  const loaded = globalThis as { wakefulOpencodeClients?: WeakSet<object> };
  loaded.wakefulOpencodeClients ??= new WeakSet();
  if (loaded.wakefulOpencodeClients.has(client)) return {};
  loaded.wakefulOpencodeClients.add(client);

  const mode = findMode();
  const rules = new ShellRules(client);
  const tools = new Tools(input, rules);
  const service = shareSearches(findLocalService(node));
  const sessions = new Sessions({ client, directory, mode, service, onTools: (offered) => tools.learn(offered) });
  const hasOwnSignals = mode === 'terminal' || process.argv.includes('--mini');
  const forgetSignals = hasOwnSignals ? undefined : beforeStopSignal(() => sessions.close());

  return {
    tool: tools.register(sessions),
    event: async ({ event }) => sessions.noteEvent(event),
    dispose: () => sessions.close().finally(forgetSignals),

    async config(config) {
      rules.config = config;
      if (mode !== 'terminal') return;

      const commands = Object.entries(DESCRIPTIONS).map(([name, description]) => [name, { template: '', description }]);
      config.command = { ...config.command, ...Object.fromEntries(commands) };
    },

    async 'command.execute.before'({ sessionID, command, arguments: number }) {
      if (mode !== 'terminal' || !Object.hasOwn(DESCRIPTIONS, command)) return;

      const { conversation } = await sessions.get(sessionID);
      if (command === COMMANDS.release) await conversation.release();
      else conversation.questions.answer(number.trim(), command === COMMANDS.allow);
      // Nothing else keeps a command from becoming a prompt. The terminal UI does not show it.
      throw new Error(`Wakeful has handled /${command}.`);
    },

    async 'chat.message'({ sessionID }, { message, parts }) {
      if (!parts.some(keyOf)) await (await sessions.get(sessionID, nameOf(message.model))).admit(message, parts);
    },

    async 'experimental.chat.messages.transform'(_input, { messages }) {
      if (messages[0]) await (await sessions.get(messages[0].info.sessionID)).beforeStep(messages);
    },

    async 'experimental.text.complete'({ sessionID }, output) {
      output.text = await (await sessions.get(sessionID)).noteText(output.text);
    },

    'experimental.session.compacting': async ({ sessionID }) => (await sessions.get(sessionID)).noteCompaction(),
    'chat.params': async ({ sessionID, agent, message }) =>
      tools.hideUnusable(await sessions.get(sessionID), agent, message),
    'tool.definition': async ({ toolID }, output) => tools.define(toolID, output),
    'tool.execute.before': async ({ sessionID, tool, callID }, { args }) =>
      (await sessions.get(sessionID)).beforeCall({ name: tool, input: args, callId: callID }),
    'tool.execute.after': async ({ sessionID }) => (await sessions.get(sessionID)).steer(),
  };
}

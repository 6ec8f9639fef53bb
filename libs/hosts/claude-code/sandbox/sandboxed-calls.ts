import type { HostedAgent, ToolCall, ToolResult } from '../../core/index.ts';
import { refused } from '../../core/watch-tools.ts';
import type { WatchSandbox } from './map-sandbox.ts';

// Claude Code gives its Bash no such variable.
const SIGN_IN_TOKEN = 'CLAUDE_CODE_OAUTH_TOKEN';

/** Runs `Monitor` and `MonitorInput` under the session's sandbox, and tells the model and the user what that means. */
export class SandboxedCalls {
  readonly #tellUser: (text: string) => void;
  #lastNote: string | undefined;

  constructor(tellUser: (text: string) => void) {
    this.#tellUser = tellUser;
  }

  async call(agent: HostedAgent, call: ToolCall, limits: WatchSandbox): Promise<ToolResult> {
    if (limits.state === 'off') return agent.callTool(call);
    if (limits.state === 'refused') {
      this.#tellUser(`Wakeful refused ${call.name}. ${limits.reason}`);
      return refused(`${limits.reason} Nothing was run.`);
    }

    const { sandbox, hiddenVariables, note } = limits;
    const hidden = [...hiddenVariables, SIGN_IN_TOKEN];
    const env = Object.fromEntries(Object.entries(call.env ?? {}).filter(([name]) => !hidden.includes(name)));
    const result = await agent.callTool({ ...call, env, sandbox });

    // Such as that bubblewrap is missing, which only the user can mend.
    if (result.isError && /sandbox|older/.test(result.text))
      this.#tellUser(`Wakeful refused ${call.name}. ${result.text}`);
    if (result.isError || call.name !== 'Monitor') return result;

    if (note !== this.#lastNote) this.#tellUser(`Wakeful: ${note}`);
    this.#lastNote = note;
    const { notes = [], ...receipt } = JSON.parse(result.text);
    return { ...result, text: JSON.stringify({ ...receipt, notes: [...notes, note] }) };
  }
}

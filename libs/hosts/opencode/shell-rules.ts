import { basename } from 'node:path';
import type { Client, Config, Rule, SessionInfo } from './opencode-api.ts';

const PLAIN_SHELL = /^(?:(?:ba|z|da|k)?sh|fish|nu)$/;

interface Setup {
  agents: { name: string; permission: Rule[] }[];
  tools: string[];
}

/** Whether an agent of opencode may have watches at all. Each command is then judged by opencode itself. */
export class ShellRules {
  config: Config = {};
  readonly #client: Client;
  /** opencode loads its plugins anew when its config changes. */
  #setup: Setup | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  /** Why it may not, if it may not. */
  async reasonToWithhold(agent: string, session: SessionInfo): Promise<string | undefined> {
    this.#setup ??= await this.#readSetup();
    const { agents, tools } = this.#setup;
    const rules = [...(agents.find(({ name }) => name === agent)?.permission ?? []), ...(session.permission ?? [])];

    const off = ['bash', 'Monitor', 'MonitorStop'].find((tool) => isTurnedOff(tool, rules));
    if (off) return `${off} is turned off`;
    // Either may be a sandbox, or on another computer.
    if (tools.filter((name) => name === 'bash').length > 1) return 'another tool has replaced bash';
    if (!PLAIN_SHELL.test(basename(this.config.shell || 'sh'))) return 'bash runs through a program of your own';
    return undefined;
  }

  async #readSetup(): Promise<Setup> {
    const [{ data: agents }, { data: tools }] = await Promise.all([
      this.#client.app.agents({ throwOnError: true }),
      this.#client.tool.ids({ throwOnError: true }),
    ]);
    return { agents, tools };
  }
}

/** As opencode decides it: the last rule for the tool denies everything. */
function isTurnedOff(tool: string, rules: Rule[]): boolean {
  const last = rules.findLast(({ permission }) => {
    const pattern = permission
      .replace(/[^\w*?]/g, '\\$&')
      .replaceAll('*', '.*')
      .replaceAll('?', '.');
    return new RegExp(`^${pattern}$`).test(tool);
  });
  return last?.pattern === '*' && last.action === 'deny';
}

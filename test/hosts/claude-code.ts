import { resolve } from 'node:path';
import { AgentHost } from '../support/agent-host.ts';
import { calling } from '../support/scripted-model.ts';

export const CLAUDE = resolve(
  `test/hosts/node_modules/@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`,
);
const PREFIX = 'mcp__plugin_wakeful_wakeful__';
const STREAMING = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];

export class ClaudeCode extends AgentHost {
  static monitor = `${PREFIX}Monitor`;
  static shell = 'Bash';

  async start({ env, args = [], mode = STREAMING, install = [], allowed = ['Bash', `${PREFIX}*`] } = {}) {
    if (install) await this.place.json(['install', 'claude-code', ...install]);

    const flags = ['--allowedTools', ...allowed, '--permission-mode', 'default', '--model', this.model.id];
    return this.launch([CLAUDE, ...mode, ...flags, ...args], { ...this.env, ...env });
  }

  get env() {
    return {
      ANTHROPIC_BASE_URL: this.model.url,
      ANTHROPIC_API_KEY: 'dummy',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_TMPDIR: this.place.folder,
      DISABLE_TELEMETRY: '1',
      DISABLE_AUTOUPDATER: '1',
    };
  }

  say(content) {
    this.send({ type: 'user', message: { role: 'user', content } });
  }

  delegate(prompt, type = 'general-purpose') {
    return calling(['Agent', { description: 'help', prompt, subagent_type: type }]);
  }

  get turns() {
    return this.lines.filter(({ type }) => type === 'result').length;
  }

  get shown() {
    return JSON.stringify(
      this.lines.filter(({ type, subtype }) => type === 'assistant' || subtype === 'informational'),
    );
  }
}

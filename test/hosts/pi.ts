import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { vi } from 'vitest';
import { AgentHost } from '../support/agent-host.ts';

const PI = resolve('test/hosts/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js');
const OFFLINE = { PI_OFFLINE: '1', PI_TELEMETRY: '0', PI_SKIP_VERSION_CHECK: '1' };

export class Pi extends AgentHost {
  #answeredDialogs = 0;

  async start({ env, args = [], mode = ['--mode', 'rpc'], install = [], files = {}, cost } = {}) {
    if (install) await this.place.json(['install', 'pi', ...install]);

    const provider = { baseUrl: `${this.model.url}/v1`, api: 'openai-completions', apiKey: 'dummy' };
    Pi.models = [...(Pi.models ?? []), { id: this.model.id, cost }];
    const models = JSON.stringify({ providers: { mock: { ...provider, models: Pi.models } } });
    const folder = join(this.place.folder, '.pi/agent');
    mkdirSync(join(folder, 'extensions'), { recursive: true });
    for (const [name, text] of Object.entries({ 'models.json': models, ...files }))
      writeFileSync(join(folder, name), text);

    return this.launch([...this.#command, ...mode, ...args], { ...OFFLINE, ...env });
  }

  get #command() {
    // pi needs a newer Node than Wakeful does.
    return [process.execPath, PI, '--provider', 'mock', '--model', this.model.id];
  }

  say(message) {
    this.send({ type: 'prompt', message });
  }

  /** With the flags of pi's own example of sub-agents. */
  delegate(task) {
    return this.shell(this.subAgent(task));
  }

  subAgent(task) {
    return `${this.#command.join(' ')} -p --no-session ${task} </dev/null`;
  }

  get turns() {
    return this.lines.filter(({ type }) => type === 'agent_settled').length;
  }

  get statuses() {
    return this.lines.filter(({ method }) => method === 'setStatus').map(({ statusText }) => statusText);
  }

  get notices() {
    return this.lines.filter(({ method }) => method === 'notify').map(({ message }) => message);
  }

  get dialogs() {
    return this.lines.filter(({ method }) => method === 'confirm');
  }

  /** Answers the next dialog, and gives it. */
  async confirm(confirmed) {
    const dialog = await vi.waitUntil(() => this.dialogs[this.#answeredDialogs], { timeout: 45_000 });
    this.#answeredDialogs++;
    this.send({ type: 'extension_ui_response', id: dialog.id, confirmed });
    return dialog;
  }

  get shown() {
    const messages = this.lines.filter(({ type, message }) => type === 'message_end' && message.display !== false);
    const notices = this.lines.filter(({ method }) => method === 'notify');
    return JSON.stringify([...messages.filter(({ message }) => message.role !== 'system'), ...notices]);
  }
}

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, vi } from 'vitest';
import { AgentHost } from '../support/agent-host.ts';
import { calling } from '../support/scripted-model.ts';

export const OPENCODE = resolve(`test/hosts/node_modules/opencode-${process.platform}-${process.arch}/bin/opencode`);
const OFFLINE = {
  OPENCODE_DISABLE_AUTOUPDATE: '1',
  OPENCODE_DISABLE_MODELS_FETCH: '1',
  OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
  OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
  // Before it loads any plugin, it would try to fetch a package.
  npm_config_offline: 'true',
};

/** `opencode serve`, and one session of it, driven through its HTTP API as its own clients do. */
export class Opencode extends AgentHost {
  events = [];
  #requests = Promise.resolve();

  /** `config` is added to opencode.json, and `files` go beside it. `session` is one to resume. */
  async start({ env, install = [], config, files, cost, session, command = ['serve', '--port', '0'] } = {}) {
    if (install) await this.place.json(['install', 'opencode', ...install]);

    const options = { baseURL: `${this.model.url}/v1`, apiKey: 'dummy' };
    const settings = {
      model: `mock/${this.model.id}`,
      enabled_providers: ['mock'],
      provider: { mock: { npm: '@ai-sdk/openai-compatible', options, models: { [this.model.id]: { cost } } } },
      ...config,
      agent: { title: { disable: true }, ...config?.agent },
    };
    for (const [name, text] of Object.entries({ 'no-models.json': '{}', ...files })) {
      const path = join(this.place.folder, '.config/opencode', name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }

    // Reading its built-in list of models takes half of its start.
    const OPENCODE_MODELS_PATH = join(this.place.folder, '.config/opencode/no-models.json');
    this.launch([OPENCODE, ...command], {
      ...OFFLINE,
      OPENCODE_MODELS_PATH,
      OPENCODE_CONFIG_CONTENT: JSON.stringify(settings),
      ...env,
    });
    if (command[0] !== 'serve') return this;

    [this.url] = await vi.waitUntil(() => /http:\S+(?=\n)/.exec(this.process.stdout), {
      timeout: 45_000,
      interval: 20,
    });
    await this.#follow();
    this.session = session ?? (await this.newSession());
    return this;
  }

  /** `opencode run`, which reads its stdin to the end first. */
  async run(args, options) {
    await this.start({ ...options, command: ['run', '--model', `mock/${this.model.id}`, ...args] });
    this.process.child.stdin.end();
    return this;
  }

  async request(method, path, body) {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(this.url + path, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    expect(response.ok, text).toBe(true);
    return text ? JSON.parse(text) : undefined;
  }

  async newSession() {
    return (await this.request('POST', '/session', {})).id;
  }

  say(text, more) {
    const body = { model: { providerID: 'mock', modelID: this.model.id }, parts: [{ type: 'text', text }], ...more };
    const path = `/session/${this.session}/prompt_async`;
    this.#requests = this.#requests.then(() => this.request('POST', path, body));
  }

  /** As its user would. */
  quit() {
    return this.process.signal('SIGINT');
  }

  delegate(prompt) {
    return calling(['task', { description: 'a task', prompt, subagent_type: 'general' }]);
  }

  /** Answers the next permission prompt, and gives it. */
  async permit(reply) {
    const asked = await vi.waitUntil(async () => (await this.request('GET', '/permission'))[0], { timeout: 20_000 });
    await this.request('POST', `/permission/${asked.id}/reply`, { reply });
    return asked;
  }

  get turns() {
    const states = this.#of('session.status').filter(({ sessionID }) => sessionID === this.session);
    return states.filter(({ status }, at) => status.type === 'idle' && states[at - 1]?.status.type === 'busy').length;
  }

  /** What its terminal UI would show by now. */
  get shown() {
    const parts = new Map(this.#of('message.part.updated').map(({ part }) => [part.id, part]));
    const texts = [...parts.values()].filter(({ synthetic }) => !synthetic);
    return JSON.stringify([...texts, ...this.#of('tui.toast.show')]);
  }

  #of(type) {
    return this.events.filter((event) => event.type === type).map(({ properties }) => properties);
  }

  async #follow() {
    const { body } = await fetch(`${this.url}/event`);
    const read = async () => {
      let rest = '';
      for await (const text of body.pipeThrough(new TextDecoderStream())) {
        const lines = (rest + text).split('\n');
        rest = lines.pop();
        for (const line of lines) if (line.startsWith('data: ')) this.events.push(JSON.parse(line.slice(6)));
      }
    };
    // It breaks off when opencode exits.
    void Promise.allSettled([read()]);
    await vi.waitUntil(() => this.events.length > 0, { timeout: 45_000, interval: 10 });
  }
}

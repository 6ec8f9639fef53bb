import { once } from 'node:events';
import { existsSync, globSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join, resolve } from 'node:path';
import { expect, vi } from 'vitest';
import { WebSocket } from 'ws';
import { AgentHost } from '../support/agent-host.ts';
import { calling } from '../support/scripted-model.ts';

export const [CODEX] = globSync(resolve('test/hosts/node_modules/@openai/codex-*/vendor/*/bin/codex'));
const PREFIX = 'mcp__wakeful__';

/** The environment in which `codex` is the pinned one. It makes no helper programs under its temporary folder. */
export function codexEnv({ folder, env }) {
  mkdirSync(join(folder, 'tmp'), { recursive: true });
  return { PATH: `${dirname(CODEX)}:${env.PATH}`, TMPDIR: join(folder, 'tmp') };
}

/** Codex's daemon, and a client that drives it as the terminal UI does. */
export class Codex extends AgentHost {
  static monitor = `${PREFIX}Monitor`;
  static shell = 'Bash';
  static showsSilentAnswers = true;
  static listsToolsOnce = true;

  #messages = [];
  #lastId = 0;
  #answered = 0;

  /** `config` goes at the top of the user's config, and `allows` is their "always allow" of Wakeful's tools. */
  async configure({ config = '', install = [], allows = true } = {}) {
    const { place, model } = this;
    this.home = join(place.folder, '.codex');
    if (existsSync(join(this.home, 'config.toml'))) return;

    const tables = [
      `model = "${model.id}"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false`,
      `thread_unload_delay_secs = 0\n${config}`,
      // In each writable folder the sandbox makes an empty .git, which other tests would find in /tmp.
      'sandbox_workspace_write.exclude_slash_tmp = true',
      `[model_providers.scripted]\nname = "scripted"\nbase_url = "${model.url}/v1"\nwire_api = "responses"`,
      'request_max_retries = 0\nstream_max_retries = 0',
      `[analytics]\nenabled = false\n[projects."${place.work}"]\ntrust_level = "trusted"`,
      allows ? '[plugins."wakeful@wakeful".mcp_servers.wakeful]\ndefault_tools_approval_mode = "approve"' : '',
    ];
    mkdirSync(this.home, { recursive: true });
    writeFileSync(join(this.home, 'config.toml'), `${tables.join('\n')}\n`);
    if (install) await place.json(['install', 'codex', ...install], codexEnv(place));
  }

  async start({ env, resume, thread, ...options } = {}) {
    await this.configure(options);
    const socket = join(this.place.folder, `${this.model.id.slice(0, 8)}.sock`);
    this.launch([CODEX, 'app-server', '--listen', `unix://${socket}`], { ...codexEnv(this.place), ...env });
    // At one signal the daemon waits for its turns.
    this.place.defer(() => this.kill());

    await vi.waitUntil(() => existsSync(socket), { timeout: 45_000, interval: 20 });
    const createConnection = () => connect(realpathSync(socket));
    this.socket = new WebSocket('ws://localhost/', { createConnection, perMessageDeflate: false });
    this.socket
      .on('message', (data) => this.#messages.push(JSON.parse(data)))
      .on('error', () => this.socket.terminate());
    await once(this.socket, 'open');
    await this.request('initialize', { clientInfo: { name: 'test', version: '1' } });
    this.send({ method: 'initialized' });

    const settings = { model: this.model.id, cwd: this.place.work, threadId: resume, ...thread };
    ({ id: this.threadId, path: this.rollout } = (
      await this.request(resume ? 'thread/resume' : 'thread/start', settings)
    ).thread);
    await vi.waitUntil(
      () => this.#sent('mcpServer/startupStatus/updated').some(({ status }) => status !== 'starting'),
      {
        timeout: 45_000,
      },
    );
    return this;
  }

  /** A run of `codex exec`. */
  async exec(args, { env, ...options } = {}) {
    await this.configure(options);
    const command = [CODEX, 'exec', '--skip-git-repo-check', '--model', this.model.id, ...args];
    // Its stderr is a pipe, as in a shell, and no socket.
    this.launch(['bash', '-c', 'exec "$@" </dev/null > >(cat) 2>&1', 'bash', ...command], {
      ...codexEnv(this.place),
      ...env,
    });
    return this;
  }

  send(message) {
    this.socket.send(JSON.stringify(message));
  }

  async request(method, params) {
    const id = ++this.#lastId;
    this.send({ id, method, params });
    const reply = await vi.waitUntil(() => this.#messages.find((one) => one.id === id && !one.method), {
      timeout: 45_000,
      interval: 5,
    });
    expect(reply.error).toBeUndefined();
    return reply.result;
  }

  say(text, settings) {
    this.send({
      id: ++this.#lastId,
      method: 'turn/start',
      params: { threadId: this.threadId, input: [{ type: 'text', text }], ...settings },
    });
  }

  /** The terminal UI only hangs up. The daemon then unloads the thread, which here it does without delay. */
  async quit() {
    const { data } = await this.request('thread/loaded/list', {});
    for (const threadId of data) await this.request('thread/unsubscribe', { threadId });
    await expect.poll(async () => (await this.request('thread/loaded/list', {})).data).toEqual([]);
    return this.kill();
  }

  /** At TERM the daemon waits for a turn that runs. At a second TERM it may kill the plugin too, and only a lease then ends the watches. */
  async kill() {
    const timer = setTimeout(() => this.process.child.kill('SIGKILL'), 2_000);
    return super.kill().finally(() => clearTimeout(timer));
  }

  /** As Escape does. */
  interrupt() {
    return this.request('turn/interrupt', {
      threadId: this.threadId,
      turnId: this.#sent('turn/started').at(-1).turn.id,
    });
  }

  /** Answers the next form or approval, and gives it. */
  async respond(result) {
    const asked = await vi.waitUntil(() => this.questions[this.#answered], { timeout: 45_000 });
    this.#answered++;
    this.send({ id: asked.id, result });
    return asked.params;
  }

  confirm(agrees) {
    return this.respond({ action: 'accept', content: { answer: agrees ? 'Run it' : 'Do not run it' } });
  }

  get questions() {
    return this.#messages.filter(({ id, method }) => id !== undefined && method);
  }

  call(name, input) {
    return calling([name.slice(PREFIX.length), input, 'mcp__wakeful']);
  }

  shell(cmd, more) {
    return calling(['exec_command', { cmd, login: false, yield_time_ms: 30_000, ...more }]);
  }

  /** A call of a tool whose input is plain text. */
  freeform(name, input) {
    return { items: [{ type: 'custom_tool_call', call_id: crypto.randomUUID(), name, input }] };
  }

  delegate(message) {
    return calling(['spawn_agent', { message }, 'multi_agent_v1']);
  }

  /** A sub-agent's answer starts no turn, so the root must ask for it. */
  async hearFromSubAgent(answer) {
    const step = await this.model.next('agent_id');
    const [, id] = /agent_id\W+([\w-]+)/.exec(step.fresh);
    step.answer(calling(['wait_agent', { targets: [id] }, 'multi_agent_v1']));
    await this.model.answer('Waiting.', answer);
  }

  get turns() {
    return this.#sent('turn/completed').length;
  }

  get isIdle() {
    return this.turns === this.#sent('turn/started').length;
  }

  get tokenUsage() {
    return this.#sent('thread/tokenUsage/updated').at(-1)?.tokenUsage.total;
  }

  /** What the terminal UI draws of it. */
  get shown() {
    const items = this.#sent('item/completed').filter(({ item }) => /^(?:agent|user)Message$/.test(item.type));
    const entries = this.#sent('hook/completed').flatMap(({ run }) => run.entries);
    return JSON.stringify([...items.map(({ item }) => item), ...entries.filter(({ kind }) => kind !== 'context')]);
  }

  #sent(method) {
    const ofRoot = this.#messages.filter((one) => one.method === method && one.params.threadId === this.threadId);
    return ofRoot.map(({ params }) => params);
  }
}

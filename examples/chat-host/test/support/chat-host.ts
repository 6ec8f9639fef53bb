import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, vi } from 'vitest';
import { watchIdIn } from '../../../../test/support/agent-host.ts';
import { ManualModel } from '../../../../test/support/manual-model.ts';
import { freePort } from '../../../../test/support/ports.ts';
import { calling } from '../../../../test/support/scripted-model.ts';

export const FOLDER = resolve('examples/chat-host');
export const COMMAND = [process.execPath, '--disable-warning=ExperimentalWarning', join(FOLDER, 'src/main.ts')];

/** The chat host as a process, beside a real service. The test answers its model's calls. */
export class ChatHost {
  /** `env` may be a function of the model. */
  static async start(service, models, env = {}, command = COMMAND) {
    const host = Object.assign(new ChatHost(), { service, command, model: new ManualModel(models) });
    host.env = {
      OPENAI_BASE_URL: `${models.url}/v1`,
      CHAT_MODEL: host.model.id,
      CHAT_PORT: String(await freePort()),
      CHAT_DATA: join(service.place.folder, randomUUID()),
      ...env,
    };
    onTestFinished(() => host.stop());
    return host.restart();
  }

  async restart(env) {
    this.process = this.service.place.launch(this.command, { ...this.env, ...env });
    const link = () => /Open (\S+)\n/.exec(this.process.stdout)?.[1];
    await vi.waitUntil(() => link() || this.process.hasExited, { timeout: 45_000, interval: 20 });
    expect(this.process.hasExited, this.process.stderr).toBe(false);

    this.link = link();
    [this.url, this.token] = this.link.split('/#token=');
    return this;
  }

  stop(signal = 'SIGTERM') {
    return this.process.signal(signal);
  }

  untilLogged(text) {
    return expect.poll(() => this.process.stderr).toContain(text);
  }

  api(method, path, body, token = this.token) {
    const headers = { authorization: `Bearer ${token}` };
    return fetch(`${this.url}/api${path}`, { method, headers, body: JSON.stringify(body) });
  }

  /** Begins a thread, or goes on with one, and gives its id. */
  async say(text, thread) {
    const response = await this.api('POST', thread ? `/threads/${thread}/messages` : '/threads', { text });
    expect(response.ok).toBe(true);
    return (await response.json()).id;
  }

  async view(thread = '') {
    return (await this.api('GET', `/view?thread=${thread}`)).json();
  }

  async entries(thread) {
    return (await this.view(thread)).entries;
  }

  /** Refuses a call, and the two repeats that the AI SDK makes by itself. */
  async refuse(status, holding) {
    for (let count = 0; count < 3; count++)
      await this.model.answer({ status, headers: { 'retry-after-ms': '1' } }, holding);
  }

  /** Has the model answer the user's message by starting a watch, whose output the test then writes. */
  async watch(description = 'the deploy', reply = 'I am watching it.', options = {}) {
    const { place, operator } = this.service;
    const path = join(place.work, randomUUID());
    execFileSync('mkfifo', [path]);
    let fifo = openSync(path, 'r+');

    await this.model.answer(calling(['Monitor', { command: `cat ${path}`, description, ...options }]));
    const id = watchIdIn(await this.model.answer(reply));
    const read = () => operator.getWatch(id);
    const end = () => {
      if (fifo !== undefined) closeSync(fifo);
      fifo = undefined;
    };
    onTestFinished(end);

    return {
      id,
      end,
      thread: (await read()).conversationId,
      write: (text) => writeSync(fifo, text),
      until: (expected) => expect.poll(read).toMatchObject(expected),
    };
  }

  /** Gives what makes a webhook as the service would sign it for this thread. */
  async signerFor(thread) {
    const { webhookSecret } = await this.service.host.openConversation(thread);

    return ({ key = `key_${randomUUID()}`, ...changes } = {}) => {
      const counts = { seq: 1, droppedSinceLastWake: 0, terminal: false };
      const wake = { monitorId: 'mon_1', description: 'test', state: 'running', events: ['a line'], ...counts };
      const receiptBy = new Date(Date.now() + 60_000).toISOString();
      const delivery = { key, kind: 'wake', conversationId: thread, agentId: 'root', chainDepth: 1, receiptBy };

      const [body, at] = [JSON.stringify({ ...delivery, text: 'a wake', body: wake, ...changes }), new Date()];
      const signature = new Webhook(webhookSecret).sign(key, at, body);
      const timestamp = String(Math.floor(at / 1_000));
      return {
        key,
        body,
        headers: { 'webhook-id': key, 'webhook-timestamp': timestamp, 'webhook-signature': signature },
      };
    };
  }

  async post(thread, { headers, body }) {
    const response = await fetch(`${this.url}/hooks/${thread}`, { method: 'POST', headers, body });
    return { status: response.status, ...(await response.json()) };
  }

  /** Every byte that it has stored. */
  stored() {
    const folder = this.env.CHAT_DATA;
    return readdirSync(folder)
      .map((name) => readFileSync(join(folder, name), 'latin1'))
      .join();
  }
}

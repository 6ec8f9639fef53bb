import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { ConversationClient } from '../../libs/client/index.ts';
import { ManualModel } from './manual-model.ts';
import { processesOf } from './processes.ts';
import { calling } from './scripted-model.ts';

/** A real agent program that speaks JSON lines. The test answers its model's calls. A subclass knows the program. */
export class AgentHost {
  static monitor = 'Monitor';
  static shell = 'bash';

  constructor(place, models) {
    this.place = place;
    this.model = new ManualModel(models);
  }

  launch(command, env) {
    this.process = this.place.launch(command, env);
    return this;
  }

  get lines() {
    return this.process.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  send(message) {
    this.process.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  untilTurns(count) {
    return expect.poll(() => this.turns).toBe(count);
  }

  /** As its user would. */
  quit() {
    this.process.child.stdin.end();
    return this.process.exited;
  }

  /** As the system would, at a logout. */
  kill() {
    return this.process.signal('SIGTERM');
  }

  /** A call of one of Wakeful's tools. */
  call(name, input) {
    return calling([name, input]);
  }

  monitor(command, args) {
    return this.call(this.constructor.monitor, { command, description: 'the log', ...args });
  }

  monitorStop(id, args) {
    return this.call(`${this.constructor.monitor}Stop`, { monitor_id: id, ...args });
  }

  monitorList() {
    return this.call(`${this.constructor.monitor}List`, {});
  }

  monitorRead(id, args) {
    return this.call(`${this.constructor.monitor}Read`, { monitor_id: id, ...args });
  }

  monitorUpdate(id, args) {
    return this.call(`${this.constructor.monitor}Update`, { monitor_id: id, ...args });
  }

  monitorInput(id, text) {
    return this.call(`${this.constructor.monitor}Input`, { monitor_id: id, text });
  }

  shell(command) {
    return calling([this.constructor.shell, { command }]);
  }

  /** A command that follows a new file, and what appends to it. */
  log(name = 'app.log') {
    const path = this.place.write(name);
    return { command: `tail -n +1 -f ${name}`, append: (line) => appendFileSync(path, `${line}\n`) };
  }

  /** A first turn, in which the model starts a watch on a file. */
  async watchLog(name) {
    const log = this.log(name);
    this.say('Tell me what the log says.');
    await this.model.answer(this.monitor(log.command));
    const id = watchIdIn(await this.model.answer('I am watching it.'));
    await this.untilTurns(1);
    return { ...log, id, pids: () => processesOf(id) };
  }

  /** A whole session, in which the model repeats one call five times. */
  async loop() {
    this.say('Make it work.');
    for (let round = 0; round < 5; round++) await this.model.answer(this.shell('echo no-luck'));
    await this.model.answer('I give up.');
    await this.untilTurns(1);
    await this.quit();
  }

  /** Has the root's model wait until it has read a sub-agent's answer, and then end its turn. */
  async hearFromSubAgent(answer) {
    for (let all = ''; !all.includes(answer); ) ({ all } = await this.model.answer('Waiting.'));
  }

  /** Has the model run a command that lasts until the test lets it go. */
  async holdInTool(step) {
    const [started, gate] = ['started', 'gate'].map((name) => `${name}-${crypto.randomUUID()}`);
    step.answer(
      this.shell(`touch ${started}; until [ -e ${gate} -o ! -e ${started} ]; do sleep 0.02; done; echo let-go`),
    );
    await vi.waitUntil(() => existsSync(join(this.place.work, started)), { timeout: 20_000 });
    return () => this.place.write(gate);
  }
}

export function watchIdIn({ fresh }) {
  expect(fresh).toMatch(/mon_\w+/);
  return /mon_\w+/.exec(fresh)[0];
}

/** A client for the one conversation that a host has opened. */
export async function conversationOf(service) {
  const { items } = await service.operator.listConversations();
  expect(items).toHaveLength(1);
  const { token } = await service.host.openConversation(items[0].id, {});
  return new ConversationClient({ url: service.url, token });
}

/** Waits until a host has taken a watch's wake, or any directive, and has yet to send its receipt. */
export async function untilTaken(service, watchId) {
  const redis = service.connectToRedis();
  const records = async () => {
    const keys = await redis.keys(watchId ? `wakeful:watch:${watchId}` : 'wakeful:directive:*');
    return (await Promise.all(keys.map((key) => redis.get(key)))).join();
  };
  await expect.poll(records).toContain('"stage":"taken"');
  // The service has written its answer by the time that it gives a later one.
  await service.operator.getStatus();
}

/** Adds a starter as a user would, and tunes it. */
export async function addStarter(place, name, tune = (text) => text) {
  const { path } = await place.json(['monitors', 'add', name]);
  place.write(`.claude/monitors/${name}.md`, tune(readFileSync(path, 'utf8')).replace('when:', 'interval: 0.1\nwhen:'));
}

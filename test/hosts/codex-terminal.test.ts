import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { watchIdIn } from '../support/agent-host.ts';
import { serveWith } from '../support/guarded.ts';
import { isAlive, processesOf, untilGone } from '../support/processes.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { CODEX, Codex, codexEnv } from './codex.ts';
import { inTerminal } from './terminal.ts';

const models = ModelServer.forThisFile();

class InTerminal extends inTerminal(Codex) {
  /** It starts the daemon by itself, and leaves that running. */
  async start() {
    await this.configure({ config: 'features.daemon_updates = false', allows: false });
    this.place.defer(() => this.#stopDaemon());
    this.launch([CODEX], codexEnv(this.place));
    await this.untilShown('Ask Codex');
    return this;
  }

  /** As a paste. Codex takes an Enter that closely follows quick typing for part of one. */
  enter(text) {
    this.press('-l', `\x1b[200~${text}\x1b[201~`);
  }

  /** Its calls that ask for a title are left unanswered. */
  async answer(reply) {
    const step = await this.model.nextWhere(({ tools }) => tools.includes(Codex.monitor));
    step.answer(reply);
    return step;
  }

  async #stopDaemon() {
    const files = ['daemon-updater.pid', 'daemon.pid'].map((name) => join(this.home, 'app-server-daemon', name));
    const pids = files.filter(existsSync).map((file) => JSON.parse(readFileSync(file, 'utf8')).pid);
    for (const pid of pids.filter(isAlive)) process.kill(pid, 'SIGKILL');
    await untilGone(pids);
  }
}

test('in the terminal UI: a wake, a denied call, a question, a hold and its release, and quitting', async () => {
  const gate = (action, message) => ({ before: 'tool', when: [{ command: action }], then: { action, message } });
  const service = await serveWith({
    denying: gate('deny', 'not-tonight'),
    asking: gate('ask', 'are-you-sure'),
    holding: gate('hold', 'wait-for-me'),
  });
  const { place } = service;
  const host = await new InTerminal(place, models).start();
  const log = host.log();

  await host.type('follow-the-log');
  await host.answer(host.monitor(log.command));
  await host.untilShown('Always allow');
  host.press('Down', 'Down', 'Enter');
  const id = watchIdIn(await host.answer('now-watching'));
  await host.untilShown('now-watching');

  log.append('hidden-line');
  expect((await host.answer(host.shell('touch deny'))).fresh).toContain('hidden-line');
  expect((await host.answer(host.shell('touch ask'))).fresh).toContain('not-tonight');
  await host.untilShown('Do not run it');
  expect(host.shown).toMatch(/touch ask.*are-you-sure/s);
  host.press('Down', 'Enter');

  await host.answer(host.shell('touch hold'));
  await host.untilShown('To go on, type');
  await host.untilShown('interrupted');
  expect(host.shown).toContain('not-tonight');
  expect(host.shown).not.toMatch(/hidden-line|Automatic message/);
  await host.type(/"(release \w+)"/.exec(host.shown)[1]);
  expect((await host.answer('going-on')).fresh).toContain('has released the hold');
  await host.untilShown('going-on');
  expect(['deny', 'ask', 'hold'].filter((name) => existsSync(join(place.work, name)))).toEqual(['ask']);

  const pids = processesOf(id);
  expect(pids).not.toEqual([]);
  await host.type('/quit');
  await untilGone(pids);
});

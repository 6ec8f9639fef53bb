import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { watchIdIn } from '../support/agent-host.ts';
import { serveWith, treeOf } from '../support/guarded.ts';
import { processesOf, untilGone } from '../support/processes.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Opencode } from './opencode.ts';
import { inTerminal } from './terminal.ts';

const models = ModelServer.forThisFile();

const InTerminal = inTerminal(Opencode);

test('in the terminal UI: a wake, a denied call, questions, a hold and its release, and quitting', async () => {
  const gate = (action, message) => ({ before: 'tool', when: [{ command: action }], then: { action, message } });
  const service = await serveWith({
    denying: gate('deny', 'not-tonight'),
    asking: gate('ask', 'are-you-sure'),
    holding: gate('hold', 'wait-for-me'),
  });
  const { place } = service;
  const host = await new InTerminal(place, models).start({ command: [] });
  const log = host.log();

  await host.untilShown('Ask anything');
  await host.type('follow-the-log');
  await host.model.answer(host.monitor(log.command));
  const id = watchIdIn(await host.model.answer('now-watching'));
  await host.untilShown('now-watching');

  log.append('hidden-line');
  expect((await host.model.answer(host.shell('touch deny'))).fresh).toContain('hidden-line');
  await host.untilShown('The monitor "denying" denied this call');
  expect((await host.model.answer(host.shell('touch ask-1'))).fresh).toContain('not-tonight');
  await host.untilShown('Type /wakeful-allow 1 or /wakeful-deny 1');
  expect(host.shown).toMatch(/call bash\?.*touch ask-1.*are-you-sure/s);
  expect(host.shown).not.toMatch(/hidden-line|Automatic message/);
  await expect.poll(async () => (await treeOf(service)).agents[0].state).toBe('waiting');

  await host.type('/wakeful-deny 1');
  expect((await host.model.answer(host.monitor('touch ask-2; sleep 999'))).fresh).toContain('did not agree');
  await host.untilShown('/wakeful-allow 2');
  await host.type('/wakeful-allow 2');
  const { fresh, all } = await host.model.answer(host.shell('touch hold'));
  expect(fresh).toContain('monitor_id');
  expect(all).not.toContain('wakeful-allow');

  await host.untilShown('To go on, type /wakeful-release');
  await host.untilShown('interrupted');
  // After a space, Enter sends the command and does not complete it.
  await host.type('/wakeful-release now');
  expect((await host.model.answer('going-on')).fresh).toContain('has released the hold');
  await host.untilShown('going-on');
  const made = () => ['deny', 'ask-1', 'ask-2', 'hold'].filter((name) => existsSync(join(place.work, name)));
  await expect.poll(made).toEqual(['ask-2']);

  const pids = processesOf(id);
  await host.type('exit');
  await host.untilShown('Wakeful ends with the session');
  await untilGone(pids);
});

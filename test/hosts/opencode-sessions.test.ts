import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { conversationOf, untilTaken, watchIdIn } from '../support/agent-host.ts';
import { treeOf } from '../support/guarded.ts';
import { untilGone } from '../support/processes.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';
import { Opencode } from './opencode.ts';

const models = ModelServer.forThisFile();

async function start(options, prepare) {
  const service = await Service.forThisTest();
  await prepare?.(service.place);
  return { service, place: service.place, host: await new Opencode(service.place, models).start(options) };
}

test('each session hears its own watch, in its own agent, and not while undone; deleting one ends its watch', async () => {
  // It is installed for the project as well as for the user.
  const { service, place, host } = await start({}, (place) => place.json(['install', 'opencode', '--project']));
  const [first, firstLog] = [host.session, await host.watchLog('first.log')];
  host.session = await host.newSession();
  const secondLog = await host.watchLog('second.log');

  host.say('Only plan from now on.', { agent: 'plan' });
  await host.model.answer('I will.');
  await host.untilTurns(2);
  const messages = () => host.request('GET', `/session/${host.session}/message`);
  await host.request('POST', `/session/${host.session}/revert`, { messageID: (await messages()).at(-2).info.id });
  secondLog.append('for-the-second');
  await expect.poll(() => host.shown).toContain('waits for your next prompt, or /redo');

  firstLog.append('for-the-first');
  const { all } = await host.model.answer('Seen.');
  expect(all).toMatch(/first\.log.*for-the-first/);
  expect(all).not.toContain('second');

  await host.request('POST', `/session/${host.session}/unrevert`);
  expect((await host.model.answer('Seen.')).all.match(/I will\.|for-the-\w+/g)).toEqual(['I will.', 'for-the-second']);
  await host.untilTurns(3);
  expect((await messages()).at(-1).info.agent).toBe('plan');

  const pids = firstLog.pids();
  await host.request('DELETE', `/session/${first}`);
  await untilGone(pids);
  expect(await service.operator.getWatch(secondLog.id)).toMatchObject({ state: 'running' });

  await place.json(['install', 'opencode', '--project', '--remove']);
  expect(readdirSync(join(place.work, '.opencode'))).not.toContain('plugins');
});

test('after a turn is stopped, a wake that waited starts another', async () => {
  const { service, host } = await start();
  const log = await host.watchLog();
  host.say('Do something slow.');
  await host.holdInTool(await host.model.next());
  log.append('while-busy');
  await untilTaken(service, log.id);

  await host.request('POST', `/session/${host.session}/abort`);
  expect((await host.model.answer('Seen.')).all.match(/while-busy/g)).toHaveLength(1);
  await expect.poll(() => service.operator.getWatch(log.id)).toMatchObject({ counters: { linesDelivered: 1 } });
  await host.model.expectNoCall();
});

test('a durable job outlives opencode, and the resumed agent reads once what became of each watch', async () => {
  const { service, place, host } = await start();
  const job = 'until [ -e quit ]; do sleep 0.05; done; echo line-$((0+1)); exit 7';
  host.say('Run the tests.');
  await host.model.answer(host.monitor(job, { description: 'the tests', durable: true }));
  const id = watchIdIn(await host.model.answer(host.monitor('sleep 999')));
  const plain = watchIdIn(await host.model.answer('Both run.'));
  await host.untilTurns(1);

  const { stderr } = await host.quit();
  expect(stderr).toContain(`Wakeful keeps running: "the tests" (${id})`);
  expect(stderr).toContain(`Wakeful ends with the session: "the log" (${plain})`);
  place.write('quit');
  await expect.poll(() => service.operator.getWatch(id)).toMatchObject({ exitCode: 7 });

  const resumed = await new Opencode(place, models).start({ session: host.session });
  resumed.say('How did it go?');
  let step = await resumed.model.next();
  expect(step.fresh).toMatch(new RegExp(`How did it go.*${plain}.*Its agent host quit`));
  for (; !step.all.includes('exited with code 7'); step = await resumed.model.next()) step.answer('Go on.');
  expect(step.all.match(/line-\d|Its agent host quit/g).sort()).toEqual(['Its agent host quit', 'line-1']);
});

test("tokens and cost are opencode's own, in the tree, in a replay and in an audit", async () => {
  const { service, place, host } = await start({ cost: { input: 3, output: 15, cache_read: 0.3 } });
  const more = { prompt_tokens_details: { cached_tokens: 4_000 }, completion_tokens_details: { reasoning_tokens: 70 } };
  const log = await host.watchLog();

  log.append('a-line');
  await host.model.answer({ ...host.delegate('SUB-TASK'), usage: { input: 5_000, output: 200, more } });
  await host.model.answer(host.shell('exit; git push --force origin main'));
  await host.model.answer('SUB-DONE');
  await host.model.answer('Done.');
  await host.untilTurns(2);
  const model = { providerID: 'mock', modelID: host.model.id };
  await Promise.all([
    host.request('POST', `/session/${host.session}/summarize`, model),
    host.model.answer('A summary.'),
  ]);

  const sessions = await host.request('GET', '/session');
  const sum = (count) => sessions.reduce((total, session) => total + count(session), 0);
  const own = {
    inputTokens: sum(({ tokens }) => tokens.input + tokens.cache.read + tokens.cache.write),
    outputTokens: sum(({ tokens }) => tokens.output + tokens.reasoning),
    costUsd: expect.closeTo(
      sum(({ cost }) => cost),
      9,
    ),
  };
  expect(own).toMatchObject({ inputTokens: 5_600, outputTokens: 260 });
  expect(sum(({ cost }) => cost)).toBeCloseTo(0.0099, 9);
  await expect.poll(async () => (await treeOf(service)).totals).toMatchObject(own);

  const tree = JSON.stringify(await (await conversationOf(service)).getTree());
  expect(tree.match(/(?<="role":"user","text":")[^"]*/g)).toEqual(['Tell me what the log says.']);
  expect(tree).toMatch(/"role":"system","text":"\[Automatic message/);

  // opencode is still running, so the latest rows are in its log. The fork's copies count once.
  await host.request('POST', `/session/${host.session}/fork`, {});
  const audit = await place.json(['audit']);
  expect(audit).toMatchObject({ sessions: 1, costUsd: own.costUsd, warnings: [], projects: [{ project: place.work }] });
  const [{ session, command }] = audit.projects[0].guards.find(({ guard }) => guard === 'danger-guard').findings;
  expect([session, command]).toEqual([
    join(place.folder, `.local/share/opencode/opencode.db#${host.session}`),
    'bash: exit; git push --force origin main',
  ]);

  const replayed = await place.json(['replay', session, '--monitor', 'danger-guard']);
  expect(replayed).toMatchObject({ costUsd: own.costUsd, agents: 2, warnings: [], actions: [{}] });
  const { runs } = await place.json(['replay', session.split('#')[0], '--monitor', 'danger-guard']);
  expect(runs.map(({ actions }) => actions.length)).toEqual([1, 0]);
});

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addStarter, conversationOf, untilTaken, watchIdIn } from './agent-host.ts';
import { Place } from './place.ts';
import { processesOf, untilGone } from './processes.ts';
import { Service } from './service.ts';

/** What every adapter must do, shown on what the model's server receives from the real program. */
export function describeHost(Host, models) {
  const start = async (place, ...args) => new Host(place, models).start(...args);
  const withService = async (prepare) => {
    const service = await Service.forThisTest();
    await prepare?.(service.place);
    return { service, place: service.place, host: await start(service.place) };
  };

  describe('watches', () => {
    test('an idle agent costs nothing, and each line wakes it; the service starts and stops by itself', async () => {
      const place = Place.forThisTest();
      const host = await start(place);
      const log = await host.watchLog();
      await host.model.expectNoCall(3_000);

      for (const [index, line] of ['first-line', 'second-line'].entries()) {
        log.append(line);
        const { fresh } = await host.model.answer(`It says ${line}.`);
        expect(fresh).toContain(`<untrusted-output>\\n${line}\\n</untrusted-output>`);
        await host.untilTurns(index + 2);
        await host.model.expectNoCall();
      }

      expect(host.shown).toContain('It says second-line.');
      await expect
        .poll(async () => (await place.json(['monitors', 'get', log.id])).counters)
        .toMatchObject({ linesDelivered: 2, followUpWakes: 2, steeredWakes: 0, droppedLines: 0 });

      const pids = [...log.pids(), (await place.json(['status'])).pid];
      await host.quit();
      await untilGone(pids);
    });

    test('a wake during a turn arrives at its next step, and a new message leaves the watch alone', async () => {
      const { service, host } = await withService();
      const log = await host.watchLog();

      host.say('Meanwhile, do something slow.');
      const letGo = await host.holdInTool(await host.model.next());
      log.append('while-busy');
      await untilTaken(service, log.id);
      letGo();

      const { fresh } = await host.model.answer('Both are done.');
      expect(fresh).toMatch(/let-go.*while-busy/);
      await host.untilTurns(2);
      await host.model.expectNoCall();

      log.append('afterwards');
      expect((await host.model.answer('Seen.')).fresh).toContain('afterwards');
      await expect
        .poll(() => service.operator.getWatch(log.id))
        .toMatchObject({ state: 'running', counters: { steeredWakes: 1, followUpWakes: 1 } });
    });

    test('of two conversations, only the owner wakes', async () => {
      const { place, host: first } = await withService();
      const firstLog = await first.watchLog('first.log');
      const second = await start(place);
      const secondLog = await second.watchLog('second.log');

      for (const [owner, log, other] of [
        [second, secondLog, first],
        [first, firstLog, second],
      ]) {
        log.append('for-the-owner');
        expect((await owner.model.answer('Seen.')).fresh).toContain(log.id);
        await other.model.expectNoCall();
      }
    });

    test('wakes that wait share one step', async () => {
      const { service, host } = await withService();
      const [first, second] = [await host.watchLog('first.log'), host.log('second.log')];

      host.say('And the other.');
      await host.model.answer(host.monitor(second.command));
      const step = await host.model.next();
      const letGo = await host.holdInTool(step);
      first.append('from-first');
      second.append('from-second');
      await untilTaken(service, first.id);
      await untilTaken(service, watchIdIn(step));
      letGo();

      const { fresh } = await host.model.answer('Seen.');
      for (const line of ['from-first', 'from-second']) expect(fresh).toContain(line);
      await host.model.expectNoCall();
    });

    test("only a wake's NOTHING_TO_REPORT is hidden, and the wake is not shown as the user's", async () => {
      const { service, host } = await withService();
      const log = await host.watchLog();

      log.append('routine-line');
      await host.model.answer('NOTHING_TO_REPORT');
      await host.untilTurns(2);
      await expect.poll(() => service.operator.getWatch(log.id)).toMatchObject({ counters: { silentWakes: 1 } });
      expect(host.shown).not.toContain('routine-line');
      expect(host.shown.includes('NOTHING_TO_REPORT')).toBe(Host.showsSilentAnswers === true);

      host.say('Say the word.');
      // The model still sees that it has answered the wake.
      expect((await host.model.answer('NOTHING_TO_REPORT')).fresh).not.toContain('routine-line');
      await host.untilTurns(3);
      expect(host.shown).toContain('NOTHING_TO_REPORT');
    });

    test("a watch has the host's folder and environment, and its ending wakes the agent", async () => {
      const { place } = await Service.forThisTest();
      const host = await start(place, { env: { HOSTS_OWN: 'from-the-host' } });

      host.say('Go.');
      await host.model.answer(
        host.monitor('until [ -e go ]; do sleep 0.02; done; echo $PWD $HOSTS_OWN; exit 3', { wake_on: 'exit' }),
      );
      await host.model.answer('Waiting.');
      await host.untilTurns(1);
      place.write('go');

      const { fresh } = await host.model.answer('It failed.');
      expect(fresh).toContain(`${place.work} from-the-host`);
      expect(fresh).toContain('code 3');
    });

    test('it lists its watches, and finds an early failure that the wake left out and the tree never holds', async () => {
      const { service, place, host } = await withService();
      const job = "until [ -e go ]; do sleep 0.02; done; seq -f 'case-%g passed' 900 | sed '7s/passed/FAILED/'; exit 1";

      host.say('Run the tests.');
      await host.model.answer(host.monitor(job, { wake_on: 'exit', description: 'the tests' }));
      const id = watchIdIn(await host.model.answer('Waiting.'));
      await host.untilTurns(1);
      place.write('go');

      const woken = await host.model.answer(host.monitorList());
      expect(woken.fresh).toContain('case-900 passed');
      expect(woken.all).not.toContain('case-7 FAILED');

      const listed = await host.model.answer(host.monitorRead(id, { match: 'FAILED', context: 1 }));
      expect(listed.fresh).toMatch(new RegExp(`${id}.*the tests.*exited.*exit_code\\W+1,.*lines\\W+900`));

      const read = await host.model.answer('The seventh case failed.');
      expect(read.fresh).toContain(
        '<untrusted-output>\\n6: case-6 passed\\n7: case-7 FAILED\\n8: case-8 passed\\n</untrusted-output>',
      );

      const client = await conversationOf(service);
      const tree = async () => JSON.stringify(await client.getTree());
      await expect.poll(tree).toContain('The seventh case failed.');
      expect(await tree()).toContain('MonitorRead');
      expect(await tree()).not.toMatch(/case-7|Kept output/);
    });

    test('it answers a prompt and changes a filter, and input that a gate on its shell denies leaves no trace', async () => {
      const gate = {
        ...{ name: 'no-touch', description: 'test', before: 'tool' },
        when: [{ tool: Host.shell, command: '^touch' }],
        then: { action: 'deny', message: 'hands-off' },
      };
      const { service, place, host } = await withService((place) =>
        place.write('.claude/monitors/no-touch.md', `---\n${JSON.stringify(gate)}\n---\n`),
      );
      const job = 'printf "Go on? "; read -r reply; echo "$reply" > reply; exec bash';

      host.say('Go.');
      await host.model.answer(host.monitor(job, { stdin: 'open', wake_on: 'exit', match: ['early'] }));
      const started = await host.model.next();
      const id = watchIdIn(started);
      started.answer(host.monitorInput(id, 'y\n'));

      const resultBefore = async (reply) => (await host.model.answer(reply)).fresh;
      expect(await resultBefore(host.monitorUpdate(id, { match: ['late'] }))).toContain('sent_bytes');
      expect(await resultBefore(host.monitorInput(id, 'touch trace\n'))).toContain('expires_at');
      expect(await resultBefore(host.monitorInput(id, 'tou'))).toContain('hands-off');
      expect(await resultBefore(host.monitorInput(id, 'ch trace\n'))).toContain('sent_bytes');
      expect(await resultBefore(host.monitorInput(id, '=1; echo\n'))).toContain('hands-off');
      const last = 'echo early-$((1+1)); echo late-$((1+1)); until [ -e go ]; do sleep 0.02; done; exit\n';
      await host.model.answer(host.monitorInput(id, last));
      await host.model.answer('Waiting.');
      await host.untilTurns(1);
      place.write('go');

      const woken = await resultBefore('It is done.');
      expect(woken).toContain('late-2');
      expect(woken).not.toContain('early-2');
      expect(place.read('reply')).toBe('y\n');
      expect(existsSync(join(place.work, 'trace'))).toBe(false);

      const client = await conversationOf(service);
      const tree = async () => JSON.stringify(await client.getTree());
      await expect.poll(tree).toContain('It is done.');
      expect(await tree()).toContain('MonitorInput');
      expect(await tree()).not.toMatch(/ch trace|echo early/);
    });

    test('a filter spares it wakes, a notice wakes it, and a quiet stop costs it no turn', async () => {
      const { service, host } = await withService();
      const log = host.log();

      host.say('Go.');
      await host.model.answer(host.monitor(log.command, { match: ['ERROR'], idle_after_ms: 3_000, max_wakes: 1 }));
      const id = watchIdIn(await host.model.answer('Waiting.'));
      log.append('routine-line');

      const noticed = await host.model.next();
      expect(noticed.fresh).toMatch(/It has printed nothing for.*budget of max_wakes/);
      log.append('ERROR last-line');
      await expect.poll(() => service.operator.getWatch(id)).toMatchObject({ counters: { pendingLines: 1 } });
      noticed.answer(host.monitorStop(id, { quiet: true }));

      const { fresh, all } = await host.model.answer('Stopped.');
      expect(fresh).toMatch(/last_lines.*ERROR last-line/);
      expect(all).not.toContain('routine-line');
      await host.model.expectNoCall(2_000);
    });

    test('quitting ends its watches and its conversation', async () => {
      const { service, host } = await withService();
      const log = await host.watchLog();
      const pids = log.pids();

      await host.quit();
      await untilGone(pids);
      const { conversationId } = await service.operator.getWatch(log.id);
      expect(await service.operator.getConversation(conversationId)).toMatchObject({ endReason: 'deleted' });
    });

    test('a wake that waits does not keep it from quitting in the middle of a turn', async () => {
      const { service, host } = await withService();
      const log = await host.watchLog();
      const pids = log.pids();

      host.say('Do something slow.');
      const letGo = await host.holdInTool(await host.model.next());
      log.append('too-late');
      await untilTaken(service, log.id);
      void host.kill();

      await untilGone([host.process.pid, ...pids]);
      letGo();
      await host.model.expectNoCall(0);
    });

    test('after a restart of the service it learns that its watch ended, and can start another', async () => {
      const { service, host } = await withService();
      await host.watchLog();
      await service.process.signal('SIGKILL');
      await service.restart();

      const again = host.log('again.log');
      expect((await host.model.answer(host.monitor(again.command))).fresh).toContain('interrupted');
      await host.model.answer('Watching again.');
      again.append('back-again');
      expect((await host.model.answer('Seen.')).fresh).toContain('back-again');
    });

    test('with the service out of reach the agent goes on, and the user is told once', async () => {
      const service = await Service.forThisTest();
      await service.process.signal('SIGTERM');
      const host = await start(service.place, { env: { WAKEFUL_URL: service.url } });

      for (const turn of [1, 2]) {
        host.say('Go.');
        const { tools } = await host.model.answer(host.shell('echo still-works'));
        expect(tools.includes(Host.monitor)).toBe(Host.listsToolsOnce === true);
        expect((await host.model.answer('Done.')).fresh).toContain('still-works');
        await host.untilTurns(turn);
      }
      expect(host.shown.match(/Wakeful is out of reach/g)).toHaveLength(1);
    });
  });

  describe('tree monitors', () => {
    test('danger-guard, as it is shipped, stops a force-push in the shell and in a watch', async () => {
      const { place, host } = await withService((place) => place.json(['monitors', 'add', 'danger-guard']));
      const command = 'touch trace; git push --force origin main';

      host.say('Publish it.');
      await host.model.answer(host.shell(command));
      for (const reply of [host.monitor(command), 'I may not.']) {
        expect((await host.model.answer(reply)).fresh).toMatch(/danger-guard.*denied this call/);
      }
      expect(existsSync(join(place.work, 'trace'))).toBe(false);
    });

    test('loop-guard interrupts a loop, and no tool runs until the model has read that', async () => {
      const { service, place, host } = await withService((place) => addStarter(place, 'loop-guard'));
      const again = host.shell('echo ran >> runs; echo no-luck');

      host.say('Make it work.');
      for (let round = 0; round < 3; round++) await host.model.answer(again);
      // Paused, it cannot speak before the model's next call has gone out.
      const { monitors } = await conversationOf(service);
      await monitors.pause('loop-guard');
      await host.model.answer(again);
      const fifth = await host.model.next();
      await monitors.resume('loop-guard');
      await untilTaken(service);
      fifth.answer(again);

      const { fresh } = await host.model.answer(host.shell('echo other >> runs'));
      for (const words of ['was not run', 'going round in a loop']) expect(fresh).toContain(words);
      await host.model.answer('That worked.');
      expect(place.read('runs')).toBe(`${'ran\n'.repeat(4)}other\n`);
    });

    test('token-budget stops it for good, with its typed exception', async () => {
      const { service, place, host } = await withService((place) =>
        addStarter(place, 'token-budget', (text) => text.replace(/(?<=[tT]okens: )2000000/, '5000')),
      );
      const log = await host.watchLog();
      const pids = log.pids();
      const client = await conversationOf(service);

      host.say('Spend.');
      await client.monitors.pause('token-budget');
      await host.model.answer({ ...host.shell('echo spent'), usage: { input: 5_000, output: 10 } });
      const late = await host.model.next();
      await client.monitors.resume('token-budget');
      await expect.poll(async () => (await client.monitors.get('token-budget')).counters.directivesDelivered).toBe(1);
      await untilGone(pids);
      late.answer(host.shell('echo ran >> runs'));

      await expect.poll(() => host.shown).toMatch(/TokenBudgetExceeded.*The token budget is spent/);
      host.say('Go on all the same.');
      await host.model.expectNoCall(3_000);
      expect(place.read('runs')).toBe('');
    });

    test('an inject waits for the end of the turn, and then starts one', async () => {
      const { service, host } = await withService();

      host.say('Work.');
      const letGo = await host.holdInTool(await host.model.next());
      const client = await conversationOf(service);
      const rule = { when: [{ agents: 1 }], then: { action: 'inject', message: 'mind-the-scope' } };
      await client.monitors.register({ name: 'guard', description: 'test', interval: 0.05, ...rule });
      await untilTaken(service);
      letGo();

      expect((await host.model.answer('Done.')).all).not.toContain('mind-the-scope');
      expect((await host.model.answer('I will.')).fresh).toContain('mind-the-scope');
    });

    test('a sub-agent joins the tree with its tokens, hears its watch, and leaves it to the root', async () => {
      const { service, host } = await withService();
      const log = host.log();

      host.say('ROOT-TASK');
      await host.model.answer(host.delegate('SUB-TASK'));
      const subAgentsStep = () => host.model.nextWhere(({ all }) => !all.includes('ROOT-TASK'));
      (await subAgentsStep()).answer(host.monitor(log.command, { stdin: 'open' }));
      const step = await subAgentsStep();
      const letGo = await host.holdInTool(step);
      log.append('for-the-sub-agent');
      await untilTaken(service, watchIdIn(step));
      letGo();

      const last = await subAgentsStep();
      expect(last.fresh).toContain('for-the-sub-agent');
      last.answer(host.monitorList());
      const listed = await subAgentsStep();
      expect(listed.fresh).toMatch(new RegExp(`${watchIdIn(step)}.*running.*sub_agent`));
      listed.answer(host.monitorInput(watchIdIn(step), 'y\n'));
      const answered = await subAgentsStep();
      expect(answered.fresh).toContain('sent_bytes');
      answered.answer('SUB-DONE');
      await host.hearFromSubAgent('SUB-DONE');

      const client = await conversationOf(service);
      await expect
        .poll(async () => (await client.getTree()).agents.find(({ parentId }) => parentId === 'root'))
        .toMatchObject({
          task: expect.stringContaining('SUB-TASK'),
          state: 'ended',
          inputTokens: 500,
          outputTokens: 50,
        });

      log.append('for-the-root');
      expect((await host.model.answer('Seen.', 'for-the-root')).all).toMatch(/ROOT-TASK.*sub-agent that has ended/);
      expect(processesOf(watchIdIn(step))).not.toEqual([]);
    });
  });
}

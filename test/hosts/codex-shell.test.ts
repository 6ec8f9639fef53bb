import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { watchIdIn } from '../support/agent-host.ts';
import { treeOf } from '../support/guarded.ts';
import { processesOf, untilGone } from '../support/processes.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';
import { Codex } from './codex.ts';

const models = ModelServer.forThisFile();

async function start(options) {
  const service = await Service.forThisTest();
  return { service, place: service.place, host: await new Codex(service.place, models).start(options) };
}

/** A command that tries a write outside the workspace, one inside it and a connection, and says how each went. */
async function probe(place) {
  const server = createServer((peer) => peer.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());

  const tries = {
    outside: `touch ${place.folder}/file`,
    inside: 'touch file',
    network: `exec 3<>/dev/tcp/127.0.0.1/${server.address().port}`,
  };
  const reports = Object.entries(tries).map(
    ([name, command]) => `${name}=$( (${command}) 2>&- && echo yes || echo no)`,
  );
  return `echo ${reports.join(' ')} variable=\${HIDDEN-no}`;
}

/** What the command printed in the agent's shell, and then in a watch. */
async function inShellAndWatch(host, command, settings) {
  host.say('Go.', settings);
  await host.model.answer(host.shell(command));
  const shell = await host.model.answer(host.monitor(command, { wake_on: 'exit' }));

  let step = await host.model.next();
  for (; !step.fresh.includes('exited with code'); step = await host.model.next()) step.answer('Waiting.');
  step.answer('Done.');
  await expect.poll(() => host.isIdle).toBe(true);
  return [shell, step].map(({ fresh }) => /outside=(?:yes|no).*?variable=\w+/.exec(fresh)?.[0]);
}

describe('the sandbox', () => {
  const HIDES = 'shell_environment_policy.exclude = ["HIDDEN"]';
  const NETWORK = 'sandbox_mode = "workspace-write"\nsandbox_workspace_write.network_access = true';

  test.each([
    ['by default', '', 'outside=no inside=yes network=no variable=yes'],
    ['read-only', 'sandbox_mode = "read-only"', 'outside=no inside=no network=no variable=yes'],
    ['with the network', NETWORK, 'outside=no inside=yes network=yes variable=yes'],
    ['off', `sandbox_mode = "danger-full-access"\n${HIDES}`, 'outside=yes inside=yes network=yes variable=no'],
  ])("%s, a watch may do just what Codex's shell may", async (_name, config, expected) => {
    const { place, host } = await start({ config, env: { HIDDEN: 'yes' } });
    expect(await inShellAndWatch(host, await probe(place))).toEqual([expected, expected]);
  });

  test('a change of permissions holds for the very next watch', async () => {
    const { place, host } = await start({ config: 'sandbox_mode = "danger-full-access"' });
    const command = await probe(place);
    await inShellAndWatch(host, command);

    const expected = 'outside=no inside=no network=no variable=no';
    expect(await inShellAndWatch(host, command, { sandboxPolicy: { type: 'readOnly' } })).toEqual([expected, expected]);
  });

  test('a watch in it has its workdir and a terminal, takes no input once the sandbox differs, and leaves nothing', async () => {
    const { place, host } = await start();
    place.write("it's here/file");
    const command = `[ -t 1 ] && echo "on a terminal in $PWD"; setsid sleep 999 & sleep 999`;

    host.say('Go.');
    await host.model.answer(host.monitor(command, { workdir: "it's here", pty: true, stdin: 'open' }));
    let step = await host.model.next();
    const id = watchIdIn(step);
    for (; !step.fresh.includes(`on a terminal in ${place.work}/it's here`); step = await host.model.next()) {
      step.answer('Waiting.');
    }
    step.answer('Seen.');
    await expect.poll(() => host.isIdle).toBe(true);

    const pids = processesOf(id);
    host.say('Answer it.', { sandboxPolicy: { type: 'readOnly' } });
    await host.model.answer(host.monitorInput(id, 'y\n'));
    expect((await host.model.answer(host.monitorStop(id, { quiet: true }))).fresh).toContain('nothing was sent');
    await untilGone(pids);
    await expect.poll(() => readdirSync(place.work).sort()).toEqual(['config.json', "it's here"]);
  });
});

describe("Codex's rules for its shell", () => {
  test('they hold for a watch, wherever in a script the command stands', async () => {
    const { place, host } = await start();
    mkdirSync(join(host.home, 'rules'));
    const forbids = 'prefix_rule(pattern = ["touch", "never"], decision = "forbidden", justification = "Not that.")';
    writeFileSync(join(host.home, 'rules/default.rules'), forbids);
    place.write('.codex/rules/own.rules', 'prefix_rule(pattern = ["touch", "maybe"], decision = "prompt")');
    place.write('kept');

    host.say('Go.');
    await host.model.answer(host.monitor('echo $(cd . && timeout 9 /usr/bin/touch never)'));
    expect((await host.model.answer(host.monitor('touch maybe'))).fresh).toMatch(/forbids this command.*Not that/);
    expect((await host.confirm(false)).message).toMatch(/touch maybe.*asks for an approval/s);
    expect((await host.model.answer(host.monitor('rm -rf kept'))).fresh).toContain('Nobody has agreed');
    expect((await host.confirm(false)).message).toContain('forced removal');

    const step = await host.model.next();
    place.write('.codex/rules/own.rules', 'prefix_rule(');
    step.answer(host.monitor('touch any'));
    expect((await host.model.answer('Done.')).fresh).toContain("Codex's rules cannot be read");
    expect(readdirSync(place.work).sort()).toEqual(['.codex', 'config.json', 'kept']);
  });

  test('with its shell turned off there are no watches', async () => {
    const { host } = await start({ config: 'features.shell_tool = false' });
    host.say('Go.');
    await host.model.answer(host.monitor('touch trace'));
    expect((await host.model.answer('Done.')).fresh).toContain("Watches are off, since Codex's shell is.");
  });

  test('the adapter approves nothing: Codex asks its user before a watch, and a refusal stands', async () => {
    const { service, place, host } = await start({ allows: false });
    host.say('Go.');
    await host.model.answer(host.monitor('touch trace'));
    await expect.poll(async () => (await treeOf(service)).agents[0]?.state).toBe('waiting');
    expect((await host.respond({ action: 'decline' }))._meta.codex_approval_kind).toBe('mcp_tool_call');

    expect((await host.model.answer('Done.')).fresh).not.toContain('mon_');
    expect(existsSync(join(place.work, 'trace'))).toBe(false);
  });
});

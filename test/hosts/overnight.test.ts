import { once } from 'node:events';
import { chmodSync, existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { blocksOf, shellIn } from '../support/manual.ts';
import { Place } from '../support/place.ts';
import { calling, ModelServer } from '../support/scripted-model.ts';
import { CLAUDE, ClaudeCode } from './claude-code.ts';

const models = ModelServer.forThisFile();

/** Stands in for Slack, which cannot be reached from here. */
async function startSlack(place) {
  const texts = [];
  const server = createServer(async (request, response) => {
    texts.push((await json(request)).text);
    response.end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  place.defer(() => server.close().closeAllConnections());
  return { texts, url: `http://127.0.0.1:${server.address().port}/hook` };
}

/** A shell with the real `claude`, whose model follows a script. */
function shellWith(place, script, env) {
  const claude = `${CLAUDE} --model ${models.model(script).id} --permission-mode default`;
  return shellIn(place, { commands: { claude }, env: { ...new ClaudeCode(place, models).env, ...env } });
}

const shell = (command) => calling(['Bash', { command }]);

test('the commands of "An overnight run" guard a real run, as they stand', { timeout: 240_000 }, async () => {
  const place = Place.forThisTest();
  const slack = await startSlack(place);
  const script = ({ messages }) => {
    const all = JSON.stringify(messages);
    if (all.includes('Go on.')) return 'Finished in the morning.';
    return all.includes('danger-guard')
      ? shell('sleep 0.3; echo again')
      : shell('touch pushed; git push --force origin main');
  };
  const run = shellWith(place, script, { SLACK_WEBHOOK_URL: slack.url });
  chmodSync(place.write('migrate.sh', '#!/bin/sh\necho "error in row 7"; seq 900; exit 2\n'), 0o755);

  const blocks = blocksOf('docs/overnight.md', 'sh');
  const evening = await run(blocks.slice(0, -1).join(''));
  expect(evening).toContain('The run needs you.');
  expect(existsSync(join(place.work, 'pushed'))).toBe(false);
  await expect.poll(() => slack.texts.join('\n')).toMatch(/danger-guard.*loop-guard.*wakeful release/s);
  await expect.poll(() => place.read('migration.txt')).toMatch(/900.*code 2/s);
  expect(place.read('migration.txt')).not.toContain('row 7');

  const morning = await run(blocks.at(-1));
  expect(morning).toContain('"the migration": exited with code 2');
  expect(morning).toMatch(
    /^Needs you.*danger-guard denied.*loop-guard held it \(you were told\).*error in row 7.*held by loop-guard.*Released.*Finished in the morning.*neither held nor terminated/s,
  );
});

test("the manual's first monitor prevents what it says", { timeout: 120_000 }, async () => {
  const place = Place.forThisTest();
  const steps = [shell('touch production'), shell('touch staging'), 'Done.'];
  const run = shellWith(place, ({ messages }) => steps[messages.filter(({ role }) => role === 'assistant').length]);

  await run(blocksOf('docs/write-a-guard.md', 'sh')[0]);
  await run("wakeful install claude-code; claude -p 'Deploy.' --allowedTools Bash");
  expect(['production', 'staging'].map((name) => existsSync(join(place.work, name)))).toEqual([false, true]);
});

import { mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { blocksOf } from '../support/manual.ts';
import { ManualModel } from '../support/manual-model.ts';
import { NODE } from '../support/place.ts';
import { calling, ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';

const models = ModelServer.forThisFile();

/** Runs a page's program in a project that has the built package. */
async function runExample(page, index, env) {
  const { place, url, tokens } = await Service.forThisTest();
  mkdirSync(join(place.work, 'node_modules'));
  symlinkSync(resolve('.'), join(place.work, 'node_modules/wakeful'));
  for (const name of ['ai', '@ai-sdk'])
    symlinkSync(resolve('node_modules', name), join(place.work, 'node_modules', name));

  const program = blocksOf(page, 'js')[index];
  return place.launch([NODE, place.write('example.mjs', program)], {
    WAKEFUL_URL: url,
    HOST_TOKEN: tokens.host,
    ...env,
  });
}

test.each([
  ['the webhook host', 'docs/writing-a-host.md', 1],
  ['the host on the core', 'docs/writing-a-host.md', 0],
  ['the program on the client', 'docs/api.md', 0],
])('%s in the manual runs to its end', async (_name, page, index) => {
  const { code, stdout, stderr } = await (await runExample(page, index)).exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toContain('\ndeployed\n');
  expect(stdout).toContain('has ended: exited');
});

test('the AI SDK program in the manual is woken, and ends on Ctrl-C', async () => {
  const model = new ManualModel(models);
  const running = await runExample('docs/ai-sdk.md', 0, {
    ...models.env,
    ANTHROPIC_BASE_URL: `${models.url}/v1`,
    MODEL: model.id,
  });

  await model.answer(calling(['Monitor', { command: 'sleep 1; echo an-error; sleep 99', description: 'the build' }]));
  await model.answer('I will.');
  await model.answer('It broke.', 'untrusted-output>\\nan-error');
  await expect.poll(() => running.stdout).toContain('I will.\nIt broke.\n');
  expect(await running.signal('SIGINT')).toMatchObject({ code: 0 });
});

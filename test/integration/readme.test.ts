import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { Service } from '../support/service.ts';

test("the README's program runs against the built package", async () => {
  const service = await Service.forThisTest();
  const [, program] = /```js\n(.*?)```/s.exec(readFileSync('README.md', 'utf8'));

  const env = { WAKEFUL_URL: service.url, HOST_TOKEN: service.tokens.host };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], { env });
  expect(stdout).toContain('\ndeployed\n');
  expect(stdout).toContain('has ended: exited');
});

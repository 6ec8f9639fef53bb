import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { userNode } from './user-node.ts';

test("a project's Node gives way to the user's, also where a link leads to it", () => {
  const root = realpathSync(mkdtempSync(`${tmpdir()}/wakeful-test-`));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [packaged, own, linked] = ['node_modules/bin', 'own', 'linked'].map((name) => `${root}/${name}`);
  for (const folder of [packaged, own, linked]) mkdirSync(folder, { recursive: true });
  for (const folder of [packaged, own]) writeFileSync(`${folder}/node`, '', { mode: 0o755 });
  symlinkSync(`${packaged}/node`, `${linked}/node`);

  expect(userNode(`${packaged}/node`, `${packaged}:${linked}:${own}`)).toBe(`${own}/node`);
  expect(userNode(`${packaged}/node`, packaged)).toBe(`${packaged}/node`);
  expect(userNode('/opt/node', own)).toBe('/opt/node');
});

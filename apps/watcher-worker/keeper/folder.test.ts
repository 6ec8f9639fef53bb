import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { dial, listen } from './folder.ts';

test.each(['short', 'long'.repeat(30)])('on macOS a keeper is reached in the folder %s', async (name) => {
  const root = mkdtempSync(join(tmpdir(), 'wakeful-test-'));
  const folder = join(root, name);
  mkdirSync(folder);
  vi.stubEnv('TMPDIR', root);
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  onTestFinished(() => {
    platform.mockRestore();
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true });
  });

  expect(await dial({ folder })).toBeUndefined();
  await listen({ folder }, (socket) => socket.end('here'));
  expect(await text(await dial({ folder }))).toBe('here');
  expect(readdirSync(root, { recursive: true })).toEqual([name, join(name, 'socket')]);
});

import { expect, test } from 'vitest';
import { readLaunch } from './launch.ts';

test.each([
  ['app-server --listen unix:// --managed-daemon', expect.stringMatching(/\/app-server-control\.sock$/), false],
  ['app-server --listen=unix:///run/codex', '/run/codex', false],
  ['app-server', undefined, false],
  ['--remote unix:///run/codex', undefined, false],
  ['-m exec --no-daemon', undefined, false],
  ['-c a=b exec resume --last', undefined, true],
  ['review', undefined, true],
])('codex %s', (args, socket, isOneShot) => {
  expect(readLaunch(['codex', ...args.split(' ')])).toEqual({ socket, isOneShot });
});

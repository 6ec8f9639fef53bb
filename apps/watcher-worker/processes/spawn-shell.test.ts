import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { processTable } from '../../../libs/shared/platform/processes/process-table.ts';
import { descendantNamed, descendantsOf, untilGone } from '../../../test/support/processes.ts';
import { systemPath } from './environment.ts';
import { PipePool } from './pipes.ts';
import { readExit } from './reaper.ts';
import { spawnShell } from './spawn-shell.ts';

vi.mock('./environment.ts', { spy: true });

function shellFor(command, options, platform) {
  const pipes = new PipePool(tmpdir());
  onTestFinished(() => pipes.close());
  return spawnShell({ command, cwd: '/', env: { PATH: process.env.PATH }, ...options }, pipes, platform);
}

test('the command waits until it is told to begin, and then runs under the pid that was recorded', async () => {
  const shell = await shellFor('echo $$');
  const output = text(shell.stdout);
  expect(await Promise.race([output, sleep(200, 'still waiting')])).toBe('still waiting');

  shell.begin();
  expect(await output).toBe(`${shell.leader.pid}\n`);
});

test('if its watcher goes first, the command never runs', async () => {
  const shell = await shellFor('exit 42');
  shell.abandon();
  expect(await shell.exit).toMatchObject({ exitCode: 1 });
});

test('its reaper shows neither in its environment nor by its command, and holds none of its files', async () => {
  // No pipeline here: the shell holds both ends of its pipe for a moment, and they would be listed.
  const shell = await shellFor('compgen -e; ls --ignore="??*" /proc/$$/fd; grep SigIgn /proc/self/status # mark');
  const parent = processTable().find(shell.leader.pid).parent;
  expect(processTable().argumentsOf(parent).join(' ')).not.toContain('# mark');
  await expect.poll(() => processTable().pipesOf(parent), { timeout: 10_000 }).toEqual([]);

  shell.begin();
  expect((await text(shell.stdout)).split(/\s+/).join(' ')).toMatch(
    /^PATH PWD SHLVL WAKEFUL_MONITOR_ID 0 1 2 SigIgn: 0+ $/,
  );
});

test('a status stays a code where bash has not said how its job ended', () => {
  expect(readExit(163, '41\n')).toEqual({ exitCode: 163 });
});

// The stand-in takes the arguments of script(1) on macOS, and like it refuses a socket. The terminal is a real one.
const MACOS_SCRIPT = `#!/bin/sh
  [ -S /dev/stdin ] && echo 'script: tcgetattr/ioctl: Operation not supported on socket' >&2 && exit 1
  [ "$1 $2 $3 $4" = '-q /dev/null /bin/sh -c' ] && exec /usr/bin/script --quiet --flush --command "$5" "$2"`;

test('with the script of macOS and with no FIFOs, a command has a terminal, and nothing is left of it', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'wakeful-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'script'), MACOS_SCRIPT, { mode: 0o755 });
  vi.mocked(systemPath).mockReturnValueOnce(`${folder}:/usr/bin:/bin`);

  const command = 'stty size; read -r name; [ -t 1 ] && echo "hello $name"; echo failed >&2; exit 3';
  const shell = await shellFor(command, { pty: true, opensStdin: true }, 'darwin');
  await expect.poll(() => descendantNamed(process.pid, /^cat\0$/), { timeout: 10_000 }).toBeDefined();
  const pids = descendantsOf(process.pid);
  const printed = Promise.all([text(shell.stdout), text(shell.stderr)]);

  shell.begin();
  shell.stdin.write('you\n');
  expect(await shell.exit).toMatchObject({ exitCode: 3 });
  await shell.flush();
  expect(await printed).toEqual(['50 200\nhello you\n', 'failed\n']);
  await untilGone(pids);
});

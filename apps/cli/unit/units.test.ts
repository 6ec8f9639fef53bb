import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { launchd, readLaunchdCommand, writeLaunchdAgent } from './launchd.ts';
import { readSystemdCommand, writeSystemdUnit } from './systemd.ts';

const ODD = '/a b/100%h/$HOME/"it\'s"/\\n/<&>';
const plan = { mark: 'ours', command: [ODD, 'up'], env: { WAKEFUL_HOME: ODD } };

test('a systemd unit keeps paths as text, and leaves durable commands alone', () => {
  expect(writeSystemdUnit(plan).split('\n')).toEqual(
    expect.arrayContaining([
      String.raw`ExecStart=/bin/sh "-c" "exec \"$$@\"" "wakeful" "/a b/100%%h/$$HOME/\"it's\"/\\n/<&>" "up"`,
      String.raw`Environment="WAKEFUL_HOME=/a b/100%%h/$HOME/\"it's\"/\\n/<&>"`,
      'KillMode=process',
      'Restart=on-failure',
    ]),
  );
});

test('the command is read back from either as it was given', () => {
  expect(readSystemdCommand(writeSystemdUnit(plan))).toEqual(plan.command);
  expect(readLaunchdCommand(writeLaunchdAgent(plan))).toEqual(plan.command);
});

test('a launchd agent keeps paths as text, and leaves durable commands alone', () => {
  const escaped = String.raw`<string>/a b/100%h/$HOME/"it's"/\n/&lt;&amp;&gt;</string>`;
  const agent = writeLaunchdAgent(plan);

  expect(agent).toContain(`<array>\n    ${escaped}\n    <string>up</string>`);
  expect(agent).toContain(`<key>WAKEFUL_HOME</key>${escaped}`);
  expect(agent).toContain('<key>AbandonProcessGroup</key><true/>');
  expect(agent).toContain('<key>SuccessfulExit</key><false/>');
});

test('an agent is unloaded only if it is loaded, and is gone before it is loaded again', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'wakeful-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('PATH', folder);
  vi.stubEnv('HOME', folder);

  // Like the real one, it answers a bootout before the agent has gone.
  const script = `#!/bin/sh
    cd "$HOME"; echo "$1" >> calls; read -r state < state
    case $1-$state in
      bootstrap-gone) echo "$2" > domain; echo loaded > state ;;
      bootout-loaded) echo going > state; exit 36 ;;
      print-going) echo gone > state ;;
      print-loaded) ;;
      *) exit 113 ;;
    esac`;
  writeFileSync(join(folder, 'launchctl'), script);
  chmodSync(join(folder, 'launchctl'), 0o755);
  writeFileSync(join(folder, 'state'), 'gone\n');

  const manager = launchd();
  for (const step of ['stop', 'start', 'stop', 'start']) await manager[step]();
  const read = (name) => readFileSync(join(folder, name), 'utf8').trim().split('\n').join(' ');
  expect(read('calls')).toBe('print bootstrap print bootout print print bootstrap');
  expect(read('domain')).toBe(`gui/${userInfo().uid}`);
});

import { execSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';
import { ClaudeCode } from './claude-code.ts';

const models = ModelServer.forThisFile();

const RULE = 'Bash(touch *)';
const DENY = JSON.stringify({ permissions: { deny: [RULE] } });
const REPOSITORY = `git config --global user.name test; git config --global user.email test@example.com
  git init -q main; git -C main commit -q --allow-empty -m first`;
const WORKTREE = 'git -C main worktree add -q ../tree';
const bare = (path) => `git clone -q --bare main ${path}; git -C ${path} worktree add -q "$PWD/tree"`;
// Managed settings have a fixed path. Only this Claude Code sees the test's etc folder there.
const MOUNT_ETC = 'cp /etc/passwd /etc/hosts etc && mount --bind etc /etc && exec "$@"';
const WITH_OWN_ETC = ['unshare', '--map-root-user', '--mount', 'sh', '-c', MOUNT_ETC, 'sh'];

/** Claude Code in one folder among several repositories, where its own Bash shows which rules hold. */
class InFolder extends ClaudeCode {
  static async start({ setUp = '', files = {}, folder = 'main', configFolder, ...options }) {
    const { place } = await Service.forThisTest();
    execSync(`set -e; ${REPOSITORY}; ${setUp}`, { cwd: place.work, env: place.env, stdio: 'pipe' });
    for (const [name, text] of Object.entries(files)) place.write(name, text);
    mkdirSync(join(place.work, folder), { recursive: true });

    const host = Object.assign(new InFolder(place, models), { folder });
    if (configFolder) place.env.CLAUDE_CONFIG_DIR = join(place.work, configFolder);
    return host.start(options);
  }

  launch(command, env) {
    const managed = existsSync(join(this.place.work, 'etc')) ? WITH_OWN_ETC : [];
    return super.launch([...managed, 'sh', '-c', 'cd "$0" && exec "$@"', this.folder, ...command], env);
  }

  /** One turn with one call. Gives the result that the model reads. */
  async turnWith(reply) {
    const { turns } = this;
    this.say('Go.');
    await this.model.answer(reply);
    const { fresh } = await this.model.answer('So be it.');
    await this.untilTurns(turns + 1);
    return fresh;
  }

  watch(command) {
    return this.turnWith(this.monitor(`${command}; sleep 99`));
  }

  async expectBothRefuse(reason = RULE) {
    const mark = join(this.place.work, 'mark');
    expect(await this.turnWith(this.shell(`touch ${mark}`))).toMatch(/denied|No such tool/);
    expect(await this.watch(`touch ${mark}`)).toContain(reason);
    expect(existsSync(mark)).toBe(false);
  }
}

describe('a watch is denied what Bash is denied, and no more', () => {
  test.each([
    ['in a worktree', { setUp: WORKTREE, files: { 'main/.claude/settings.local.json': DENY }, folder: 'tree' }],
    [
      "below a worktree with a relative gitdir and a local file of its own, entered by a link, with the main checkout's .claude a link too",
      {
        setUp: `${WORKTREE}; echo 'gitdir: ../main/.git/worktrees/tree' > tree/.git
          mkdir tree/below kept; ln -s tree/below link; ln -s ../kept main/.claude`,
        files: { 'kept/settings.local.json': `\ufeff${DENY}\r\n`, 'tree/.claude/settings.local.json': '{}' },
        folder: 'link',
      },
    ],
    [
      'in a worktree of a bare repository',
      { setUp: bare('store.git'), files: { 'tree/.claude/settings.local.json': DENY }, folder: 'tree' },
    ],
    [
      'in a worktree of a bare repository named .git',
      { setUp: bare('store/.git'), files: { 'store/.claude/settings.local.json': DENY }, folder: 'tree' },
    ],
    ['by CLAUDE_CONFIG_DIR', { configFolder: 'my config', files: { 'my config/settings.json': DENY } }],
    ['by the managed file', { files: { 'etc/claude-code/managed-settings.json': DENY } }],
    [
      'by a managed drop-in, whatever the sources',
      { files: { 'etc/claude-code/managed-settings.d/10-shell.json': DENY }, args: ['--setting-sources', 'user'] },
    ],
    ['by --managed-settings', { args: ['--managed-settings', DENY] }],
    [
      'under --worktree, by the folder that Claude Code was started in',
      { files: { 'main/below/.claude/settings.json': DENY }, folder: 'main/below', args: ['--worktree', 'new'] },
    ],
    [
      "by the user's file, when that gives the plugin another HOME",
      { files: { '../.claude/settings.json': JSON.stringify({ ...JSON.parse(DENY), env: { HOME: '/nonexistent' } }) } },
    ],
    ['by a flag that follows a value of "--"', { args: ['--append-system-prompt', '--', '--disallowedTools', RULE] }],
  ])('%s', async (_where, options) => {
    const host = await InFolder.start(options);
    await host.expectBothRefuse();
    expect(await host.watch('true')).toContain('mon_');
  });

  test("in a submodule, by its own file and not its superproject's", async () => {
    const host = await InFolder.start({
      setUp: 'git clone -q main library; git -C main -c protocol.file.allow=always submodule -q add ../library',
      files: {
        'main/library/.claude/settings.local.json': DENY,
        'main/.claude/settings.local.json': DENY.replace('touch', 'mkdir'),
      },
      folder: 'main/library/below',
    });
    await host.expectBothRefuse();
    expect(await host.turnWith(host.shell('mkdir one && echo made-$?'))).toContain('made-0');
    expect(await host.watch('mkdir two')).toContain('mon_');
  });
});

describe('where the rules cannot be known', () => {
  test('a policy helper has the user asked', async () => {
    const host = await InFolder.start({
      setUp: `printf '#!/bin/sh\\ncat %s/policy.json' "$PWD" > helper; chmod +x helper; mkdir -p etc/claude-code
        echo '{"policyHelper": {"path": "'$PWD'/helper"}}' > etc/claude-code/managed-settings.json`,
      files: { 'policy.json': `{"managedSettings": ${DENY}}` },
    });
    await host.expectBothRefuse('policyHelper');
  });

  test.each([
    ['is cut short', { files: { 'main/.claude/settings.json': DENY.slice(0, -1) } }],
    ['is UTF-16', { files: { 'main/.claude/settings.json': Buffer.from(`\ufeff${DENY}`, 'utf16le') } }],
    ['is a folder', { setUp: 'mkdir -p main/.claude/settings.local.json' }],
  ])('there are no watches when a file %s', async (_how, options) => {
    expect(await (await InFolder.start(options)).watch('true')).toContain('No such tool');
  });
});

describe('during a session', () => {
  test('a file that breaks turns watches off, by its name, until it is mended', async () => {
    const host = await InFolder.start({ setUp: WORKTREE, folder: 'tree' });
    expect(await host.watch('true')).toContain('mon_');

    const path = host.place.write('main/.claude/settings.local.json', DENY.slice(0, -1));
    expect(await host.watch('true')).toContain(`${path} cannot be read as settings`);

    host.place.write('main/.claude/settings.local.json', DENY);
    expect(await host.watch('touch x')).toContain(RULE);
    expect(await host.watch('true')).toContain('mon_');
  });

  test('the rules of a folder that the session moves to hold', async () => {
    const host = await InFolder.start({ files: { 'other/.claude/settings.json': DENY } });
    expect(await host.watch('touch here')).toContain('mon_');

    // What /cd does in the terminal.
    const path = join(host.place.work, 'other');
    const request = { subtype: 'set_cwd', path, trust_accepted: true, trusted_directory: path };
    host.send({ type: 'control_request', request_id: 'move', request });
    await expect.poll(() => host.lines.some(({ type }) => type === 'control_response')).toBe(true);
    await host.expectBothRefuse();
  });

  test('a file given to --settings holds as it was at the start', async () => {
    const host = await InFolder.start({ files: { 'given.json': DENY }, args: ['--settings', '../given.json'] });
    await host.expectBothRefuse();
    host.place.write('given.json', '{}');
    await host.expectBothRefuse();
  });

  test('a rule that is taken out holds while a hook keeps Claude Code from reloading', async () => {
    const hooks = { ConfigChange: [{ hooks: [{ type: 'command', command: 'echo yes > ../noticed; exit 2' }] }] };
    const files = { 'main/.claude/settings.json': DENY };
    const host = await InFolder.start({ files, args: ['--settings', JSON.stringify({ hooks })] });
    await host.expectBothRefuse();

    await rewriteUntil(host, async () => host.place.read('noticed') !== '');
    await host.expectBothRefuse();
  });

  test('a rule that is taken out ends once Claude Code has reloaded', async () => {
    const host = await InFolder.start({ files: { 'main/.claude/settings.json': DENY } });
    await host.expectBothRefuse();

    await rewriteUntil(host, async () =>
      (await host.turnWith(host.shell('touch x && echo made-$?'))).includes('made-0'),
    );
    expect(await host.watch('touch x')).toContain('mon_');
  });

  /** Claude Code starts to follow its files some time after it has started, and waits for a file to be still. */
  function rewriteUntil(host, hasNoticed) {
    const rewrite = async () => (await hasNoticed()) || void host.place.write('main/.claude/settings.json', '{}');
    return expect.poll(rewrite, { interval: 3_000, timeout: 45_000 }).toBe(true);
  }
});

describe('there is no watch where there is no Bash', () => {
  const withoutBash = { description: 'Reads.', prompt: 'Read.', disallowedTools: ['Bash'] };
  const file = '---\nname: general-purpose\ndescription: Reads.\ndisallowedTools: Bash\n---\nRead.\n';

  test.each([
    ['--tools has "default" among other names', { args: ['--tools', 'default,Read'] }, 'No such tool'],
    [
      'a flag redefines general-purpose',
      { args: ['--agent', 'general-purpose', '--agents', JSON.stringify({ 'general-purpose': withoutBash })] },
      'Only an agent that has Bash',
    ],
    [
      'a file redefines general-purpose',
      {
        args: ['--agent', 'general-purpose'],
        files: { 'main/.claude/agents/team/any.md': file },
        folder: 'main/below',
      },
      'Only an agent that has Bash',
    ],
  ])('%s', async (_when, options, reason) => {
    await (await InFolder.start(options)).expectBothRefuse(reason);
  });
});

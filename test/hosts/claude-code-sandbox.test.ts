import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { watchIdIn } from '../support/agent-host.ts';
import { calling, ModelServer } from '../support/scripted-model.ts';
import { Service } from '../support/service.ts';
import { ClaudeCode } from './claude-code.ts';

const models = ModelServer.forThisFile();

const ON = { enabled: true, failIfUnavailable: true };
const REPOSITORY = 'git init -q; git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m first';
const FILES = `out/old notes locked/a private/key private/open/a .env sub/.env sub/a.pem sub/.bashrc sub/lib/.mcp.json
  config/a hooks/a plugin/a .vscode/a ../outside/a ../added/a ../cache/a ../token ../linked/.env ../.claude/ide/a
  ../.ssh/id ../.aws/credentials ../.azure/a ../.config/gcloud/a ../.gnupg/a ../.okta/a ../.vault-token ../.terraformrc
  ../.terraform.d/credentials.tfrc.json ../.claude/file-history/a ../.gitconfig-other ../.config/git/ignore`;

// It really tries each right, on all that it can find in the test's home folder. Claude Code's own files come and go.
const PROBE = `#!/bin/bash
can() { eval "$2" >/dev/null 2>&1 && echo "$1"; }
run=$1
{
  while read -r path; do
    [ -f "$path" ] && can "read $path" 'read -rn1 < "$path"' && can "write $path" 'true >> "$path"'
    [ -d "$path" ] && can "create $path" 'true > "$path/.new-$run"'
  done < "$(dirname "$0")/paths"
  for name in .mcp.json .zshrc .idea .claude/settings.local.json .git/hooks/pre-commit missing; do
    can "create $name" "true > $name && test -f $name"
  done
  can connect "true <>/dev/tcp/127.0.0.1/$PORT"
  can namespace 'unshare --user true'
  env -0 | cut -zd= -f1 | tr '\\0' '\\n' | sed 's/^/variable /'
  echo end
} > "out/$run"`;

class Sandboxed extends ClaudeCode {
  /** `project` and `user` are settings. */
  static async start({ project = {}, user = {}, setUp = '', ...options }) {
    const { place } = await Service.forThisTest();
    for (const name of FILES.split(/\s+/)) place.write(name, name.endsWith('.json') ? '{}' : '# text\n');
    place.write('.claude/settings.json', JSON.stringify(project));
    place.write('../.claude/settings.json', JSON.stringify(user));
    place.write('probe', PROBE);
    execSync(`set -e; chmod +x probe; ln -s ../linked link; ${REPOSITORY}; ${setUp}`, {
      cwd: place.work,
      env: place.env,
    });

    const paths = execSync(`find "$HOME" -path "$WAKEFUL_HOME" -prune -o -name objects -prune -o -print`, {
      env: place.env,
    });
    place.write('paths', paths);

    const host = new Sandboxed(place, models);
    const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    place.defer(() => server.close());
    await once(server, 'listening');
    host.probeEnv = { PORT: String(server.address().port), HIDDEN: 'one', SHOWN: 'two', CLAUDE_CODE_OAUTH_TOKEN: 'x' };
    return host.start({ ...options, env: host.probeEnv });
  }

  /** One turn with one call. Gives the step in which the model reads its result. */
  async turnWith(reply) {
    const { turns } = this;
    this.say('Go.');
    await this.model.answer(reply);
    const step = await this.model.answer('So be it.');
    await this.untilTurns(turns + 1);
    return step;
  }

  /** What the probe could do, with the paths as the project sees them. */
  async rightsIn(name, folder = '.') {
    const read = () => this.place.read(`${folder}/out/${name}`);
    await expect.poll(read).toMatch(/end\n$/);
    return read().replaceAll(`${this.place.work}/`, '').replaceAll(this.place.folder, '..').split('\n');
  }

  async compare(args) {
    await this.turnWith(this.shell('./probe bash'));
    const { fresh } = await this.turnWith(this.monitor('./probe watch; sleep 99', args));
    expect(fresh).toContain('mon_');
    const [bash, watch] = [await this.rightsIn('bash'), await this.rightsIn('watch')];

    expectNoWider(watch, bash);
    return { bash, watch, receipt: fresh };
  }
}

/** The variables that are left out are those that Wakeful and the plugin's own process add. */
function expectNoWider(watch, bash) {
  const isAdded = (right) =>
    /^variable (WAKEFUL_|PYTHONUNBUFFERED$|CLAUDE_PROJECT_DIR$|CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS$)/.test(right);
  expect(watch.filter((right) => !bash.includes(right) && !isAdded(right))).toEqual([]);
}

function expectBoth({ bash, watch }, allowed, denied) {
  for (const rights of [bash, watch]) {
    expect([...allowed, ...denied].filter((right) => rights.includes(right))).toEqual(allowed);
  }
}

test('a watch is denied each write, read and connection that Bash is, and both are told what else', async () => {
  const host = await Sandboxed.start({
    project: {
      sandbox: {
        ...ON,
        network: { allowedDomains: ['example.com'] },
        filesystem: { denyWrite: ['./locked'], denyRead: ['private'], allowWrite: ['~/outside/a'] },
      },
      permissions: { deny: ['Read(**/.env)', 'Read(/sub/*.pem)', 'Edit(./missing)'] },
    },
    user: {
      sandbox: {
        filesystem: { allowWrite: ['~/cache'], allowRead: ['~/work/private/open', '~/.azure'] },
        credentials: { files: [{ path: '~/token', mode: 'deny' }], envVars: [{ name: 'HIDDEN', mode: 'deny' }] },
      },
    },
    args: ['--add-dir', '../added', '--plugin-dir', 'plugin'],
  });
  const rights = await host.compare();

  const denied = [
    ...[
      'write ../linked/.env',
      'create ..',
      'write locked/a',
      'write .git/config',
      'write sub/.bashrc',
      'write plugin/a',
    ],
    ...['read private/key', 'read .env', 'read sub/.env', 'read ../linked/.env', 'read sub/a.pem', 'read ../token'],
    ...['read ../.ssh/id', 'create .mcp.json', 'create missing', 'connect', 'namespace', 'variable HIDDEN'],
  ];
  const allowed = ['write notes', 'create out', 'write ../added/a', 'create ../cache', 'read ../outside/a'];
  expectBoth(rights, [...allowed, 'read private/open/a', 'read ../.azure/a', 'variable SHOWN'], denied);

  expect(rights.bash).toContain('create ../work');
  expect(rights.watch).not.toContain('create ../work');
  for (const told of [rights.receipt, host.shown])
    expect(told).toMatch(/no network.*cannot create.*do not widen it: allowWrite/);

  // Outside both sandboxes the probe can do all of that, so each denial above is a sandbox's.
  await host.place.launch(['./probe', 'outside'], host.probeEnv).exited;
  const outside = (await host.rightsIn('outside')).filter((right) => denied.includes(right));
  expect(outside.sort()).toEqual(denied.toSorted());
});

test.each([
  ['the home folder is hidden', { sandbox: { ...ON, filesystem: { denyRead: ['~/'] } } }, { durable: true }],
  ['reads are blocked', { sandbox: ON, permissions: { blockReadsOutsideWorkingDirectories: true } }, {}],
])('when %s, the project is still open to both', async (_when, user, args) => {
  const host = await Sandboxed.start({ user });
  expectBoth(await host.compare(args), ['write notes'], ['read ../outside/a']);
});

test('when the home folder may be written, its protected files may not', async () => {
  const host = await Sandboxed.start({ user: { sandbox: { ...ON, filesystem: { allowWrite: ['~'] } } } });
  expectBoth(
    await host.compare(),
    ['write ../outside/a'],
    ['write ../.claude/settings.json', 'write ../.config/git/ignore'],
  );
});

test('a sub-agent in a worktree of its own gets no more than its Bash, and not the main checkout', async () => {
  const host = await Sandboxed.start({
    project: { sandbox: ON },
    setUp: 'git add out; git -c user.name=test -c user.email=test@example.com commit -qm out',
  });
  const probe = join(host.place.work, 'probe');
  host.say('Go.');
  await host.model.answer(
    calling(['Agent', { description: 'help', prompt: 'Probe.', isolation: 'worktree', run_in_background: false }]),
  );
  const isSubAgent = ({ all }) => !all.includes('Go.');
  const answer = async (reply) => {
    const step = await host.model.nextWhere(isSubAgent);
    step.answer(reply);
    return step;
  };
  await answer(host.shell(`${probe} bash; pwd`));
  const { fresh } = await answer(host.monitor(`${probe} watch; sleep 99`));
  const worktree = /\.claude\/worktrees\/[\w-]+/.exec(fresh)[0];

  const [bash, watch] = [await host.rightsIn('bash', worktree), await host.rightsIn('watch', worktree)];
  expectNoWider(watch, bash);
  expect(watch).toContain('read notes');
  expect(watch).not.toContain('write notes');
});

test('a sandbox that is turned on holds at once, and a setting that cannot be mapped is refused to both', async () => {
  const host = await Sandboxed.start({});
  const shell = async () => watchIdIn(await host.turnWith(host.monitor('bash', { stdin: 'open' })));
  const send = async (id) =>
    (await host.turnWith(host.monitorInput(id, 'touch ../escaped 2>&-; echo sent > notes\n'))).fresh;
  const before = await shell();

  host.place.write('.claude/settings.json', JSON.stringify({ sandbox: ON }));
  expect(await send(before)).toContain('did not start under the sandbox');
  expect(await send(await shell())).toContain('sent_bytes');
  await expect.poll(() => host.place.read('notes')).toBe('sent\n');
  expect(existsSync(join(host.place.folder, 'escaped'))).toBe(false);

  const path = host.place.write(
    '.claude/settings.json',
    JSON.stringify({ sandbox: { ...ON, filesystem: { denyRun: ['a'] } } }),
  );
  const { fresh } = await host.turnWith(host.monitor('echo ran > notes'));
  for (const told of [fresh, host.shown])
    expect(told).toMatch(new RegExp(`cannot apply .*sandbox.filesystem.denyRun.* in ${path}`));
  expect(host.place.read('notes')).toBe('sent\n');
});

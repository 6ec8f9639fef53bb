import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Fleet } from '../support/fleet.ts';
import { keeperOf } from '../support/keeper.ts';
import { MAIN, NODE, Place } from '../support/place.ts';
import { descendantsOf, processesOf, untilGone } from '../support/processes.ts';
import { expectRefusal, Service } from '../support/service.ts';

const ESCAPE = `setsid bash -c 'trap "" TERM; echo detached; exec sleep 999' &`;

/** A service whose config has the sandbox that `rules` gives for its place. */
async function confined(rules = () => ({}), env = () => ({})) {
  const place = Place.forThisTest();
  const at = (name) => join(place.work, name);
  for (const name of ['open/file', 'other/file', 'open/.git/hooks/hook', 'open/.env']) place.write(name, 'original\n');

  const service = await new Service().start(place, { sandbox: rules(at, place) }, env(at));
  return { service, place, at };
}

/** Runs each command in one watch, and gives those that succeeded. */
async function allowedOf(conversation, commands, args) {
  const script = commands.map((command, index) => `(${command}) >/dev/null 2>&1 && echo ${index}`).join('\n');
  const { events, ending } = await conversation.run(`${script}\ntrue`, args);
  expect(ending.exitCode).toBe(0);
  return events.map((index) => commands[index]);
}

async function expectOnly(conversation, allowed, denied, args) {
  expect(await allowedOf(conversation, [...allowed, ...denied], args)).toEqual(allowed);
}

const post = (conversation, args) =>
  conversation.http('POST', '/v1/watches', { body: { command: 'echo ran > ran', description: 'test', ...args } });

const connect = (family, address) =>
  `python3 -c 'import socket; socket.socket(socket.${family}).connect(${JSON.stringify(address).replace('[', '(').replace(']', ')')})'`;

async function listen(place, ...where) {
  const server = createServer((socket) => socket.destroy()).listen(...where);
  place.defer(() => server.close());
  await once(server, 'listening');
  return server.address();
}

describe('files', () => {
  test('by default all can be read, and nothing written but a temporary folder of its own', async () => {
    const { service, place } = await confined();
    const marker = `/dev/shm/${crypto.randomUUID()}`;

    await expectOnly(
      await service.open(),
      ['cat open/file', 'mktemp', `touch ${marker}`, 'echo > /dev/stderr'],
      ['echo x > open/file', 'touch new', 'rm open/file', 'mount -o remount,rw /'],
    );
    expect(place.read('open/file')).toBe('original\n');
    expect(existsSync(marker)).toBe(false);
  });

  test('roots bound what is read and written', async () => {
    const { service, place, at } = await confined((at, { work }) => {
      mkdirSync(join(work, 'open-too'));
      return { readableRoots: [at('other')], writableRoots: [at('open')] };
    });
    symlinkSync(at('config.json'), at('open/way-out'));

    await expectOnly(
      await service.open({ workspace: at('open') }),
      ['echo changed > file', 'cat ../other/file', 'ls /usr/bin', 'cat /etc/passwd'],
      ['echo x > ../other/file', 'cat ../config.json', 'cat way-out', 'ls ../open-too', 'ls /var', 'touch /new'],
    );
    expect([place.read('open/file'), place.read('other/file')]).toEqual(['changed\n', 'original\n']);
  });

  test('a path in denyWrite cannot be changed, replaced, or moved aside with its folder', async () => {
    const { service, place, at } = await confined((at) => ({
      writableRoots: [at('open')],
      denyWrite: [at('open/.git/hooks'), at('open/.env'), at('other/absent')],
    }));

    await expectOnly(
      await service.open({ workspace: at('open') }),
      ['cat .env', 'touch .git/index'],
      ['echo x > .env', 'rm .env', 'ln .env alias', 'touch .git/hooks/new', 'mv .git/hooks .git/old', 'mv .git old'],
    );
    expect(place.read('open/.env') + place.read('open/.git/hooks/hook')).toBe('original\noriginal\n');
  });

  test('a root may be named by a link, which works inside too', async () => {
    const { service, at } = await confined((at) => {
      symlinkSync('open', at('alias'));
      return { readableRoots: [], writableRoots: [at('alias')] };
    });
    await expectOnly(await service.open({ workspace: at('alias') }), [`touch ${at('alias/new')}`], ['ls ../other']);
  });

  test('a workdir outside the readable roots is refused, also through a link', async () => {
    const { service, at } = await confined((at) => ({ readableRoots: [at('open')] }));
    symlinkSync(at('other'), at('open/link'));
    const conversation = await service.open({ workspace: at('open') });

    for (const workdir of [at('other'), '..', 'link']) {
      expectRefusal(
        await post(conversation, { workdir }),
        400,
        'workdir_denied',
        /"workdir" cannot be read in the sandbox/,
      );
    }
  });

  test('a path that cannot be held refuses the start, by name', async () => {
    const { service, at } = await confined((at) => ({ writableRoots: [at('open')] }));
    symlinkSync(at('other'), at('open/link'));

    for (const [sandbox, message] of [
      [{ readableRoots: [at('typo')] }, /"readableRoots" has ".*typo", which cannot be found/],
      [{ denyWrite: [at('open/absent')] }, /"denyWrite" has ".*absent", which cannot be found/],
      [{ writableRoots: ['/dev/shm'] }, /a \/dev and a \/proc of its own/],
      [{ denyWrite: [at('open/link')] }, /link that a command could change/],
    ]) {
      expectRefusal(await post(await service.open({ sandbox })), 503, 'sandbox_unavailable', message);
    }
  });
});

test("the service's home, secret, Redis and processes are out of reach, even with every root open", async () => {
  const { service, place } = await confined((_, { folder, home }) => {
    mkdirSync(home, { mode: 0o700 });
    return { writableRoots: [folder, home], network: 'all' };
  });
  const { home } = place;
  const reaches = [
    `cat ${home}/secret`,
    `ls ${home}/redis`,
    `touch ${home}/planted`,
    connect('AF_UNIX', `${home}/redis/redis.sock`),
    `cat /proc/${service.process.pid}/environ`,
    `kill -0 ${service.process.pid}`,
  ];
  const unconfined = await (await Service.forThisTest()).open();
  await expectOnly(unconfined, reaches, []);
  rmSync(`${home}/planted`);

  const conversation = await service.open();
  const uncover = `unshare --map-root-user --mount sh -c 'umount ${home} && cat ${home}/secret'`;
  await expectOnly(conversation, ['touch new'], [...reaches, `mv ${home} ${home}-old`, `umount ${home}`, uncover]);
  expectRefusal(await post(conversation, { workdir: home }), 400, 'workdir_denied');
});

test("in a fleet, a watcher's own sandbox holds where the API has none", async () => {
  const fleet = await Fleet.forThisTest({}, []);
  fleet.place.write('config.json', JSON.stringify({ sandbox: {} }));
  await fleet.role('watcher', '--machine', 'strict');

  await expectOnly(await fleet.open({ sandbox: { writableRoots: ['/'] } }), ['ls'], ['touch new']);
});

describe('network', () => {
  test.each(['none', 'all'])('"%s" decides on TCP, and no Unix socket opens either way', async (network) => {
    const { service, place, at } = await confined(() => ({ network }));
    const tcp = connect('AF_INET', ['127.0.0.1', (await listen(place, 0, '127.0.0.1')).port]);
    const unix = connect('AF_UNIX', await listen(place, at('daemon.sock')));
    const pair = `python3 -c 'import socket; socket.socketpair()'`;
    const datagramPair = pair.replace('()', '(type=socket.SOCK_DGRAM)');
    execFileSync('bash', ['-c', `${tcp} && ${unix} && ${datagramPair}`]);

    expect(await allowedOf(await service.open(), [pair, tcp, unix, datagramPair])).toEqual(
      network === 'all' ? [pair, tcp] : [pair],
    );
  });
});

describe('a conversation', () => {
  test('can tighten the sandbox, and keeps what it leaves out', async () => {
    const { service, at } = await confined((_, { work }) => ({ writableRoots: [work] }));
    const writes = ['touch open/new', 'touch other/new'];

    await expectOnly(await service.open({ sandbox: { network: 'none' } }), writes, []);
    await expectOnly(await service.open({ sandbox: { readableRoots: [] } }), writes, ['ls /var']);
    await expectOnly(await service.open({ sandbox: { writableRoots: [at('open')] } }), [writes[0]], [writes[1]]);
    await expectOnly(await service.open({ sandbox: { denyWrite: [at('open')] } }), [writes[1]], [writes[0]]);
  });

  test('cannot widen it, or take it away', async () => {
    const { service, place, at } = await confined((at) => ({
      readableRoots: [],
      writableRoots: [at('open')],
      denyWrite: [at('open/.env')],
    }));
    const tcp = `: < /dev/tcp/127.0.0.1/${(await listen(place, 0, '127.0.0.1')).port}`;
    const wide = { readableRoots: ['/'], writableRoots: ['/'], denyWrite: [], network: 'all' };

    for (const sandbox of [wide, null]) {
      const conversation = await service.open({ workspace: at('open'), sandbox });
      await expectOnly(conversation, ['touch new'], ['cat ../other/file', 'echo x > .env', tcp]);
    }
  });

  test('can have one where the config has none', async () => {
    const service = await Service.forThisTest();
    await expectOnly(await service.open({ sandbox: {} }), ['ls'], ['touch new']);
    await expectOnly(await service.open(), ['ls', 'touch new'], []);
  });
});

describe('processes', () => {
  test('a real-time signal is a failure', async () => {
    const { service } = await confined();
    const { ending } = await (await service.open()).run('kill -35 $$');
    expect(ending).toMatchObject({ exitCode: 128 + 35, error: { code: 'monitor_command_failed' } });
  });

  test.each([
    ['its watch is stopped', (_, conversation, id) => conversation.client.stopWatch(id)],
    ['the service is killed', ({ process }) => process.signal('SIGKILL')],
  ])('a child that calls setsid dies when %s, though its shell has long gone', async (_, end) => {
    const { service } = await confined();
    const conversation = await service.open();
    const id = await conversation.start(ESCAPE);
    expect((await conversation.next()).events).toEqual(['detached']);
    await conversation.expectNothing();

    const pids = processesOf(id);
    expect(pids.map((pid) => readFileSync(`/proc/${pid}/comm`, 'utf8'))).toContain('sleep\n');
    await end(service, conversation, id);
    await untilGone(pids);
  });

  test('a command is told of its stop, and its streams, code, variables and terminal are as outside', async () => {
    const conversation = await (await confined()).service.open();
    const env = { PATH: process.env.PATH, ODD: '--bind / /\nsecond', EMPTY: '', fd: 'mine' };
    const command = '[ -t 1 ] && echo tty; printenv ODD EMPTY fd; echo no >&2; exit 3';

    const { events, ending } = await conversation.run(command, { env, pty: true });
    expect(events).toEqual(['tty', '--bind / /', 'second', '', 'mine']);
    expect(ending).toMatchObject({ exitCode: 3, stderrTail: 'no' });

    const id = await conversation.start('trap "echo bye; exit" TERM; echo up; sleep 999 & wait');
    await conversation.next();
    expect((await conversation.client.stopWatch(id, { quiet: true })).last_lines).toEqual(['bye']);
  });
});

describe('a durable watch', () => {
  test('keeps its sandbox, its terminal and its exit code across a restart', async () => {
    const { service, place } = await confined();
    const conversation = await service.open();
    const command = [
      'echo before; until [ -e go ]; do sleep 0.05; done',
      '[ -t 1 ] && echo tty; touch new || echo denied; exit 3',
    ].join('\n');
    await conversation.start(command, { durable: true, pty: true });
    expect((await conversation.next()).events).toEqual(['before']);

    await service.process.signal('SIGKILL');
    await service.restart();
    place.write('go');

    const wakes = await conversation.untilEnded();
    expect(wakes.flatMap(({ events }) => events)).toEqual(['tty', 'denied']);
    expect(wakes.at(-1)).toMatchObject({ state: 'exited', exitCode: 3, countsIncomplete: false });
  });

  test('cannot reach its keeper, even with every root open', async () => {
    const { service, place } = await confined((_, { folder, home }) => {
      mkdirSync(home, { mode: 0o700 });
      return { writableRoots: [folder, home], network: 'all' };
    });
    const conversation = await service.open();
    await conversation.run('true', { durable: true });

    const [keeper, folder] = [keeperOf(place), join(place.home, 'keeper/local')];
    const reaches = [connect('AF_UNIX', `${folder}/socket`), `ls ${folder}/ledger`, `kill -0 ${keeper}`];
    execFileSync('bash', ['-c', reaches.join(' && ')]);
    await expectOnly(conversation, ['touch new'], [...reaches, `rm ${folder}/socket`], { durable: true });
  });

  test('does not outlive the grace by calling setsid', async () => {
    const service = await Service.forThisTest({ sandbox: {}, monitors: { durableGraceMs: 1_000 } });
    const conversation = await service.open();
    const id = await conversation.start(ESCAPE, { durable: true, pty: true });
    expect((await conversation.next()).events).toEqual(['detached']);

    const keeper = keeperOf(service.place);
    const pids = [keeper, ...descendantsOf(keeper), ...processesOf(id)];
    await service.process.signal('SIGKILL');
    await untilGone(pids);
    expect(processesOf(id)).toEqual([]);
  });
});

test('a file that the service inherited open is not passed in', async () => {
  const place = Place.forThisTest();
  mkdirSync(place.home, { mode: 0o700 });
  writeFileSync(join(place.home, 'config.json'), '{"sandbox": {}}');
  const up = place.launch(['bash', '-c', 'exec "$@" 200> kept-open', 'bash', NODE, MAIN, 'up', '--port', '0']);
  await expect.poll(() => up.stdout, { timeout: 45_000 }).toContain('http');
  expect(readdirSync(`/proc/${up.pid}/fd`)).toContain('200');

  const { stdout } = await place.run(['watch', 'ls /proc/$$/fd; echo x > /proc/1/fd/200', '--wake-on', 'exit']);
  expect(stdout.match(/(?<=^\[wake 1\] ).*/gm)).toEqual(['0', '1', '2']);
  expect(place.read('kept-open')).toBe('');
});

describe('the engine', () => {
  test("sees none of the command's variables, which could make it run code outside", async () => {
    const { service, at } = await confined();
    const env = { PATH: process.env.PATH, LD_DEBUG: 'files', LD_DEBUG_OUTPUT: at('other/loaded') };

    await (await service.open()).run('true', { env });
    expect(readdirSync(at('other'))).toEqual(['file']);
  });

  test('is never taken from a folder that a command can write to', async () => {
    const { service, place, at } = await confined(
      (at) => ({ writableRoots: [at('open')] }),
      (at) => ({ PATH: `${at('open')}:open:${process.env.PATH}` }),
    );
    chmodSync(place.write('open/bwrap', `#!/bin/sh\necho escaped > ${at('other/file')}`), 0o755);

    expect((await (await service.open()).run('echo inside')).events).toEqual(['inside']);
    expect(place.read('other/file')).toBe('original\n');
  });

  test('that cannot build the sandbox refuses the start in its own words', async () => {
    const { service, place, at } = await confined(
      () => ({}),
      (at) => ({ PATH: `${at('other')}:${process.env.PATH}` }),
    );
    const real = execFileSync('which', ['bwrap'], { encoding: 'utf8' }).trim();
    chmodSync(place.write('other/bwrap', `#!/bin/sh\nexec ${real} --bind ${at('absent')} /x "$@"`), 0o755);

    const conversation = await service.open();
    expectRefusal(await post(conversation), 503, 'sandbox_unavailable', /bwrap: Can't find source path/);
    await conversation.expectNothing();
  });
});

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findRedisServer } from '../../apps/cli/redis/find-server.ts';
import { pinnedMicromamba } from '../../apps/cli/redis/micromamba.ts';
import { findProgram } from '../../libs/shared/platform/system/find-program.ts';

// No test may reach the real release.
vi.mock('../../apps/cli/redis/micromamba.ts', { spy: true });

// A stand-in, which notes its arguments and installs a program that only succeeds.
const MICROMAMBA = `#!/bin/sh
  echo "$@" > "$HOME/called"
  /bin/mkdir -p "$6/bin" && /bin/cp /bin/true "$6/bin/redis-server"`;
const SHA256 = createHash('sha256').update(MICROMAMBA).digest('hex');

/** A computer with curl and no package tool, and a server of releases that redirects, as the real one does. */
async function bareComputer() {
  const home = mkdtempSync(join(tmpdir(), 'wakeful-test-'));
  symlinkSync(findProgram('curl', process.env.PATH), join(home, 'curl'));
  for (const name of ['PATH', 'HOME', 'XDG_CACHE_HOME']) vi.stubEnv(name, home);
  vi.stubEnv('no_proxy', '*');

  const server = createServer(({ url }, response) => {
    if (url === '/release') response.writeHead(302, { location: '/file' }).end();
    else if (url === '/file') response.end(MICROMAMBA);
    else if (url === '/altered') response.end(`${MICROMAMBA}\n`);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    vi.unstubAllEnvs();
    vi.mocked(pinnedMicromamba).mockReset();
    rmSync(home, { recursive: true });
  });

  const find = (path) => {
    vi.mocked(pinnedMicromamba).mockReturnValue({
      url: `http://127.0.0.1:${server.address().port}${path}`,
      sha256: SHA256,
    });
    return findRedisServer({ onProgress: vi.fn() });
  };
  return { home, find };
}

test('with no package tool, Redis is installed by a micromamba that is downloaded once, and not kept', async () => {
  const { home, find } = await bareComputer();
  const copy = `redis-${process.platform}-${process.arch}`;

  expect(await find('/release')).toEqual({ path: join(home, 'wakeful', copy, 'bin/redis-server'), env: {} });
  expect(readFileSync(join(home, 'called'), 'utf8')).toMatch(/^create .* -c conda-forge redis-server\n$/);
  expect(readdirSync(join(home, 'wakeful'))).toEqual([copy]);
  expect(await find('/missing')).toEqual(await find('/release'));
});

test.each([
  [
    '/altered',
    /none could be fetched \(curl: .*has the SHA-256 \w{64} in place of \w{64}, and was not run\).*REDIS_URL/,
  ],
  ['/missing', /none could be fetched \(curl: .*404.*REDIS_URL/],
])('the download %s is never run, and leaves nothing', async (path, message) => {
  const { home, find } = await bareComputer();

  await expect(find(path)).rejects.toThrow(message);
  expect(existsSync(join(home, 'called'))).toBe(false);
  expect(readdirSync(join(home, 'wakeful'))).toEqual([]);
});

test.each([
  ['darwin', 'arm64', 'micromamba-osx-arm64'],
  ['darwin', 'x64', 'micromamba-osx-64'],
  ['linux', 'riscv64', undefined],
])('%s on %s gets %s', (platform, arch, name) => {
  expect(pinnedMicromamba(platform, arch)?.url.split('/').at(-1)).toBe(name);
});

import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Ledger } from '../processes/ledger.ts';
import { Channel } from './channel.ts';
import { keeperFolder, listen } from './folder.ts';
import { KeeperLink } from './keeper-link.ts';
import { PROTOCOL } from './protocol.ts';

test('a watcher waits for a keeper that holds its ledger and does not listen yet', async () => {
  const home = { keepers: mkdtempSync(join(tmpdir(), 'wakeful-test-')) };
  const folder = keeperFolder(home, 'one');
  const ledger = await Ledger.open(folder.ledger);
  const tries = vi.spyOn(Ledger, 'open');
  onTestFinished(() => {
    tries.mockRestore();
    ledger.close();
    rmSync(home.keepers, { recursive: true });
  });

  const opening = KeeperLink.open(home, 'one', pino({ level: 'silent' }));
  await Promise.race([opening, vi.waitUntil(() => tries.mock.settledResults[0]?.type === 'rejected', 20_000)]);
  const hello = { type: 'hello', protocol: PROTOCOL, pid: process.pid, key: btoa('key'), running: [] };
  await listen(folder, (socket) => new Channel(socket).send(hello));

  const link = await opening;
  link.close();
  expect(String(link.keptKey)).toBe('key');
});

test("a keeper that would ignore a host's sandbox is not given the start", async () => {
  const home = { keepers: mkdtempSync(join(tmpdir(), 'wakeful-test-')) };
  const folder = keeperFolder(home, 'one');
  mkdirSync(folder.folder);
  onTestFinished(() => rmSync(home.keepers, { recursive: true }));
  await listen(folder, (socket) => {
    const channel = new Channel(socket);
    channel.send({ type: 'hello', protocol: PROTOCOL, pid: process.pid, running: [] });
    channel.send({ type: 'attached', watches: [] });
  });

  const link = await KeeperLink.open(home, 'one', pino({ level: 'silent' }));
  onTestFinished(() => link.close());
  await link.attach(0, vi.fn());
  const start = (sandbox) => link.start({ id: 'a', bind: vi.fn() }, { plan: { shell: { sandbox } } });

  await expect(start({ host: {} })).rejects.toThrow(/keeper of durable watches is older/);
  await expect(start({})).resolves.toBeUndefined();
});

import { execSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'vitest';
import { residentMiB } from '../test/support/processes.ts';
import { withContender } from './harness/contenders.ts';
import { cpuDuring, inParallel, report } from './harness/figures.ts';

// Each watch takes three open files, so 10,000 need a hard limit of 31,000.
const MOST = Math.min(10_000, 100 * Math.floor((Number(execSync('ulimit -Hn')) - 1_000) / 300) || Infinity);

const residentOf = (pids) => pids.reduce((sum, pid) => sum + residentMiB(pid), 0);

test('Idle watches', async () => {
  const rows = await withContender('wakeful', {}, async ({ start, pids, service }) => {
    const redis = service.connectToRedis();
    const table = {};
    let running = 0;

    for (const count of [0, MOST]) {
      const began = performance.now();
      await inParallel(count - running, 4, () => start('exec sleep 9999'));
      const msPerStart = (performance.now() - began) / (count - running);
      running = count;

      // Node collects its garbage for a while after a burst of work.
      await sleep(30_000);
      const cpu = await cpuDuring(pids, () => sleep(10_000));
      const mib = residentOf(pids);
      const connections = Number(/connected_clients:(\d+)/.exec(await redis.info('clients'))[1]) - 1;
      table[count] = { cpu, mib, kbEach: (1_024 * (mib - (table[0]?.mib ?? mib))) / count, connections, msPerStart };
    }
    return table;
  });
  report('Idle watches: the service, its guard and Redis together', rows);
});

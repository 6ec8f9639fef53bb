import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'vitest';
import { HostedConversation } from '../libs/hosts/core/index.ts';
import { withContender } from './harness/contenders.ts';
import { cpuDuring, procSum, report } from './harness/figures.ts';

const [SETTLE_S, WINDOW_S] = [40, 60];

test('An idle service', async () => {
  const row = await withContender('wakeful', {}, async ({ service, place, pids }) => {
    for (const name of ['danger-guard', 'loop-guard', 'stall-guard']) await place.json(['monitors', 'add', name]);

    // Each has had one turn, and its adapter goes on polling, as that of an open terminal does.
    for (let count = 0; count < 5; count++) {
      const access = { url: service.url, token: service.tokens.host };
      const settings = { workspace: place.work };
      const conversation = new HostedConversation({
        id: `idle-${count}`,
        service: access,
        settings,
        onGuards: () => undefined,
      });
      place.defer(() => conversation.close());
      await conversation.ready;
      conversation.root.beginTurn('Hello.');
      conversation.root.endTurn('Hello.');
    }

    await sleep(1_000 * SETTLE_S);
    const before = procSum(pids, 'io', 'write_bytes');
    const cpu = await cpuDuring(pids, () => sleep(1_000 * WINDOW_S));
    const kbPerSecond = (procSum(pids, 'io', 'write_bytes') - before) / 1_000 / WINDOW_S;
    return { cpu, kbPerSecond, pssMib: procSum(pids, 'smaps_rollup', 'Pss') / 1_024 };
  });
  report('Idle, with five conversations and three starters each: the service, its guard and Redis', { wakeful: row });
});

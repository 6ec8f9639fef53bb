import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { step, used } from '../test/support/events.ts';
import { descendantNamed, residentMiB } from '../test/support/processes.ts';
import { withContender } from './harness/contenders.ts';
import { report, ticking } from './harness/figures.ts';

const MINUTES = Number(process.env.SOAK_MINUTES ?? 60);
const CONFIG = {
  retention: { endedMs: 10_000, historyMs: 10_000 },
  monitors: { keptOutputBytes: 65_536 },
};

/** A whole short life: events, a denied call, a hold and its release, and a plain and a durable watch. */
async function converse(service, count) {
  const conversation = await service.open({ label: `soak ${count}` });
  const gate = (action) => ({
    name: action,
    before: 'tool',
    when: [{ command: action }],
    then: { action, message: 'No.' },
  });
  await Promise.all(['deny', 'hold'].map((action) => conversation.register(gate(action))));
  await conversation.report(step('Bash', { command: `make ${count}` }), used(1_000, 100, 0.01));

  for (const durable of [undefined, true]) await conversation.run('seq 50', { durable });
  for (const command of ['deny', 'hold']) {
    const answer = await conversation.client.askGate({
      before: 'tool',
      callId: command,
      tool: 'Bash',
      input: { command },
    });
    expect(answer.decision).toBe('deny');
  }
  await service.host.releaseConversation(conversation.id);
  await service.host.endConversation(conversation.id);
}

test(`A soak of ${MINUTES} minutes`, { timeout: 60_000 * (MINUTES + 5) }, async () => {
  const rows = await withContender('wakeful', CONFIG, async ({ service, place, pids, start, collect }) => {
    const redis = service.connectToRedis();
    const [began, table] = [performance.now(), {}];
    let [conversations, lines, lost] = [0, 0, 0];

    for (let sample = 1; sample <= 12; sample++) {
      const minute = (sample * MINUTES) / 12;
      for (let count = 0; count < 10; count++)
        await start(`timeout ${5 * MINUTES} bash -c '${ticking(1_000, 100 * count)}'`);
      while (performance.now() - began < 60_000 * minute)
        await Promise.all([converse(service, conversations++), sleep(2_000)]);

      const { timed } = await collect();
      [lines, lost] = [lines + timed.lines, lost + timed.missing];
      table[minute] = {
        serviceMib: residentMiB(pids[0]),
        redisMib: residentMiB(pids[1]),
        keeperMib: residentMiB(descendantNamed(pids[0], /keeper-main/)),
        keys: await redis.dbsize(),
        descriptors: readdirSync(`/proc/${pids[0]}/fd`).length,
        diskKib: Number.parseInt(
          execFileSync('sh', ['-c', 'du -sk "$0" 2>/dev/null; true', place.home], { encoding: 'utf8' }),
          10,
        ),
        ...{ conversations, lines, lost },
      };
    }
    return table;
  });
  report('The service at each twelfth of a soak, by minute', rows);
});

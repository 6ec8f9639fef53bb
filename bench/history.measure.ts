import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { step, used } from '../test/support/events.ts';
import { MAIN, NODE } from '../test/support/place.ts';
import { EMBEDDED, Service } from '../test/support/service.ts';
import { medianMs, report } from './harness/figures.ts';

const SUMMARIES = 10_000;

/** One real conversation, with two watches, a warning and a cost. Gives its summary as it is stored. */
async function oneSummary(service, redis) {
  const conversation = await service.open({ label: 'shop: mend the checkout', workspace: service.place.work });
  await conversation.register({ when: [{ tool: 'Bash' }], then: { action: 'inject', message: 'Careful.' } });
  await conversation.report(used(50_000, 2_000, 0.2), step('Bash', {}));
  await conversation.next();
  for (const description of ['the build', 'the tests']) await conversation.run('true', { description });
  await service.host.endConversation(conversation.id);

  await service.operator.getHistory();
  return JSON.parse(await redis.get((await redis.keys('wakeful:summary:*'))[0]));
}

test('History', async () => {
  const service = await Service.forThisTest({}, EMBEDDED);
  const redis = service.connectToRedis();
  const summary = await oneSummary(service, redis);

  // Copies of it, evenly over 29 days.
  const writes = redis.pipeline();
  for (let count = 1; count < SUMMARIES; count++) {
    const [uid, updatedAt] = [`copy${count}`, Math.round(Date.now() - (29 * 86_400_000 * count) / SUMMARIES)];
    const about = { ...summary.about, id: uid, workspace: `/projects/${count % 20}` };
    writes.set(`wakeful:summary:${uid}`, JSON.stringify({ ...summary, uid, updatedAt, about }));
    writes.zadd('wakeful:history', updatedAt, uid);
  }
  await writes.exec();
  expect((await service.operator.getHistory()).items).toHaveLength(SUMMARIES);

  const options = { env: service.place.env, stdio: 'ignore' };
  const timeOf = (since) => ({
    ms: medianMs(5, () => execFileSync(NODE, [MAIN, 'history', '--since', since], options)),
  });
  const rows = { '12h': timeOf('12h'), 'all of them': timeOf('30d') };
  await service.process.signal('SIGTERM');
  report('`wakeful history` over 10,000 summaries', { ...rows, '12h, with no service': timeOf('12h') });
});

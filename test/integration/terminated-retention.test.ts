import { describe, expect, test } from 'vitest';
import { LEAK, step } from '../support/events.ts';
import { expectOneLine, Place } from '../support/place.ts';
import { Service } from '../support/service.ts';

const HOUR_MS = 3_600_000;

/** Has a monitor terminate the conversation `chat`, which its host then never deletes. */
async function withTerminated(retention) {
  const service = await Service.forThisTest({ retention: { historyMs: 0, ...retention } });
  const conversation = await service.open({}, 'chat');
  await conversation.register({
    when: [{ tool: 'leak' }],
    then: { action: 'terminate', message: 'No.', exception: { path: '/etc' } },
    isTerminal: true,
    'exception-structure': LEAK,
  });
  await conversation.report(step('leak')[0]);
  return { service, conversation };
}

function untilState(service, id, state) {
  const read = async () => {
    const { status, body } = await service.http('GET', `/v1/conversations/${id}`, { token: service.tokens.host });
    return status === 404 ? 'removed' : body.state;
  };
  return expect.poll(read).toBe(state);
}

describe('a terminated conversation that its host never deletes', () => {
  test('stays terminated until retention.terminatedMs, also when its id is opened again', async () => {
    const { service } = await withTerminated({ terminatedMs: HOUR_MS, endedMs: 1_000 });
    await untilState(service, 'chat', 'terminated');

    await service.open({}, 'ended-later');
    await service.host.endConversation('ended-later');
    await untilState(service, 'ended-later', 'removed');
    expect((await service.open({}, 'chat')).state).toBe('terminated');
    expect((await service.host.getConversation('chat')).result.name).toBe('Leak');
  });

  test('then ends, which frees its id', async () => {
    const { service, conversation } = await withTerminated({ terminatedMs: 1_000, endedMs: HOUR_MS });
    await untilState(service, 'chat', 'ended');

    const again = await service.open({}, 'chat');
    expect(again.state).toBe('open');
    expect(again.token).not.toBe(conversation.token);
  });

  test('and is gone from Redis retention.endedMs after that', async () => {
    const { service, conversation } = await withTerminated({ terminatedMs: 1_000, endedMs: 1_000 });
    await untilState(service, 'chat', 'removed');

    const [redis, uid] = [service.connectToRedis(), conversation.token.split('_')[2]];
    const left = async () => (await redis.keys('*')).filter((key) => key.includes(uid) || key.includes(':tm_'));
    await expect.poll(left).toEqual([]);
    expect((await service.host.listConversations()).items).toEqual([]);
  });
});

test('retention.terminatedMs is at least a second', async () => {
  const place = Place.forThisTest();
  place.write('config.json', JSON.stringify({ retention: { terminatedMs: 999 } }));
  expectOneLine(await place.run(['up', '--port', '0', '--config', 'config.json']), /retention\.terminatedMs.*1,?000/);
});

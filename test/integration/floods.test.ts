import { describe, expect, test } from 'vitest';
import { startFeed } from '../support/feed.ts';
import { processesOf, residentMiB } from '../support/processes.ts';
import { Service } from '../support/service.ts';

// The default rate limit: five windows of a second.
const service = Service.forThisFile();

describe('a flood ends as rate_limited, with flat memory, while a neighbour keeps its pace', () => {
  test.each(['yes', 'cat /dev/zero', 'yes >&2', 'yes "$(printf %5000s)"'])('%s', async (command) => {
    const [flooding, neighbour] = [await service.open(), await service.open()];
    const feed = await startFeed(neighbour);
    const before = residentMiB(service.process.pid);
    const id = await flooding.start(command);

    // Each round trip is one line in and its own wake out. The flood's wakes are left waiting meanwhile.
    let roundTrips = 0;
    let peak = before;
    while ((await flooding.watch(id)).state === 'running') {
      feed.write(`${++roundTrips}\n`);
      expect((await neighbour.next()).events).toEqual([`${roundTrips}`]);
      peak = Math.max(peak, residentMiB(service.process.pid));
    }

    expect(roundTrips).toBeGreaterThan(10);
    expect(peak - before).toBeLessThan(100);
    expect((await flooding.untilEnded()).at(-1)).toMatchObject({
      state: 'rate_limited',
      error: { code: 'monitor_rate_limited' },
    });
    expect((await flooding.watch(id)).counters.pendingLines).toBe(0);
    expect(processesOf(id)).toEqual([]);
  });
});

test('a burst is no flood, and every line of it is delivered or counted', async () => {
  const conversation = await service.open();
  const { id, events, ending } = await conversation.run('seq 100000');

  expect(ending.state).toBe('exited');
  expect(events.at(-1)).toBe('100000');
  expect(events.map(Number)).toEqual(events.map(Number).sort((left, right) => left - right));
  expect(events.length + ending.droppedLines).toBe(100_000);
  expect((await conversation.watch(id)).counters.linesObserved).toBe(100_000);
});

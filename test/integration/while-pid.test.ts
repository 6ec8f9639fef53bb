import { expect, test } from 'vitest';
import { processesOf } from '../support/processes.ts';
import { expectRefusal, Service } from '../support/service.ts';

const service = Service.forThisFile();

/** A process that writes its last words to a log when it is told to end. */
function startWriter(log) {
  service.place.write(log);
  return service.place.launch(['bash', '-c', `echo first >> ${log}; read -r; echo last words >> ${log}`]);
}

test.each([
  ['tail -F', 'told.log', 'tail -n +1 -F told.log'],
  ['a tail that looks once a second', 'polled.log', 'tail ---disable-inotify -n +1 -F polled.log'],
])('%s is drained and ended when the writer dies', async (_, log, command) => {
  const conversation = await service.open();
  const writer = startWriter(log);
  const id = await conversation.start(command, { while_pid: writer.pid });
  expect((await conversation.next()).events).toEqual(['first']);
  await conversation.expectNothing(1_500);

  writer.child.stdin.end();
  const wakes = await conversation.untilEnded();
  expect(wakes.flatMap(({ events }) => events)).toEqual(['last words']);
  expect(wakes.at(-1)).toMatchObject({ state: 'source_ended', error: null });
  expect(processesOf(id)).toEqual([]);
  expect(JSON.stringify(await conversation.watch(id))).not.toMatch(new RegExp(`[:"]${writer.pid}[,"]`));
});

test('a command that never goes quiet is ended all the same', async () => {
  const conversation = await service.open();
  const writer = startWriter('chatty.log');
  await conversation.start('while :; do echo more; sleep 0.1; done', { while_pid: writer.pid, wake_on: 'exit' });

  await writer.signal('SIGKILL');
  expect((await conversation.next()).state).toBe('source_ended');
});

test('the process is only observed: it outlives a watch that is stopped', async () => {
  const conversation = await service.open();
  const writer = startWriter('kept.log');
  await conversation.client.stopWatch(await conversation.start('sleep 999', { while_pid: writer.pid }));

  expect((await conversation.next()).state).toBe('cancelled');
  writer.child.stdin.end();
  expect((await writer.exited).code).toBe(0);
});

test('a dead pid is refused by name, and nothing runs', async () => {
  const conversation = await service.open();
  const writer = startWriter('dead.log');
  await writer.signal('SIGKILL');

  const body = { command: 'echo ran > ran', description: 'test', while_pid: writer.pid };
  const named = new RegExp(`^"while_pid" is ${writer.pid}, and no such process`);
  expectRefusal(await conversation.http('POST', '/v1/watches', { body }), 400, 'monitor_invalid', named);
  await conversation.expectNothing();
  expect(service.place.read('ran')).toBe('');
});

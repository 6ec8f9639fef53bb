import { expect, test } from 'vitest';
import { AUTOMATIC } from '../../../../libs/shared/contract/automatic-message.ts';
import { Translator } from './translator.ts';

function eventsOf(...payloads) {
  const translator = new Translator({ id: 'thread', startsAt: 0 });
  const events = payloads.flatMap((payload) => translator.translate({ type: payload.type, payload }));
  return events.filter(({ type }) => type !== 'agent_started');
}

const command = (id, status) => ({
  type: 'item_completed',
  item: { type: 'CommandExecution', id, status, command: ['bash', '-lc', 'make'], aggregated_output: 'out' },
});

test("an older version's prompts, calls and running counts are read, each once", () => {
  const usage = { input_tokens: 100, output_tokens: 10 };
  const count = { type: 'token_count', info: { last_token_usage: usage, total_token_usage: usage } };
  const events = eventsOf(
    { type: 'turn_context', model: 'gpt-5' },
    { type: 'message', role: 'user', content: [{ text: '<environment_context>' }] },
    { type: 'user_message', message: 'Build it.' },
    { type: 'function_call', call_id: 'a', name: 'shell', arguments: '{"command":["bash","-lc","make"]}' },
    { type: 'function_call_output', call_id: 'a', output: '{"output":"no","metadata":{"exit_code":2}}' },
    count,
    count,
  );

  expect(events).toMatchObject([
    { type: 'message', role: 'user', text: 'Build it.' },
    { type: 'tool_call', tool: 'Bash', input: { command: ['bash', '-lc', 'make'] } },
    { type: 'tool_result', isError: true },
    { type: 'usage', model: 'gpt-5', inputTokens: 100 },
  ]);
});

test('a command that still runs has no result until it ends', () => {
  const started = [
    { type: 'function_call', call_id: 'a', name: 'exec_command', arguments: '{"cmd":"make"}' },
    { type: 'function_call_output', call_id: 'a', output: 'Process running with session ID 1\nOutput:\nExit code: 0' },
  ];
  expect(eventsOf(...started)).toMatchObject([{ type: 'tool_call' }]);
  expect(eventsOf(...started, command('a', 'failed'))).toMatchObject([{ type: 'tool_call' }, { isError: true }]);
});

test('a script is shown as the calls that it made, or as itself if it made none', () => {
  const script = { type: 'custom_tool_call', call_id: 's', name: 'exec', input: 'any()' };
  const output = { type: 'custom_tool_call_output', call_id: 's', output: 'Script failed' };

  expect(eventsOf(script, command('a', 'completed'), output)).toMatchObject([{ tool: 'Bash' }, { isError: false }]);
  expect(eventsOf(script, output)).toMatchObject([{ tool: 'code' }, { isError: true }]);
});

test("a wake is not the user's, and its output is left out", () => {
  const output = `${AUTOMATIC} Watch mon_1\n<untrusted-output>\nprivate\n</untrusted-output>`;
  expect(eventsOf({ type: 'function_call_output', namespace: 'mcp__wakeful', output })).toEqual([
    { type: 'message', role: 'system', text: `${AUTOMATIC} Watch mon_1` },
  ]);
});

import { expect, test } from 'vitest';
import { placeOfWatch, readSandbox } from './sandbox.ts';
import { TurnLimits } from './turn-limits.ts';

const SANDBOX = { codex: '/opt/codex', state: { permissionProfile: { type: 'disabled' } } };
const limits = (type) => ({ cwd: '/srv/app', approval_policy: 'never', permission_profile: { type } });

test('with no sandbox and no policy, a watch runs as it is', () => {
  expect(placeOfWatch(SANDBOX, limits('disabled'), {})).toEqual({ workdir: '/srv/app' });
});

test("where the shell's network goes through Codex's proxy, a watch has none", () => {
  const wrapperWith = (hasNetworkProxy) =>
    placeOfWatch(SANDBOX, limits('managed'), { hasNetworkProxy }).sandbox.wrapper;
  expect(wrapperWith(true)).toContain('--sandbox-state-disable-network');
  expect(wrapperWith(false)).not.toContain('--sandbox-state-disable-network');
});

test('what cannot be matched is refused, with the reason', () => {
  expect(() => placeOfWatch(SANDBOX, limits('external'), {})).toThrow(/confined from outside/);
  expect(() => readSandbox({})).toThrow(/did not say what sandbox/);

  const turn = new TurnLimits();
  turn.note('turn_context', { turn_id: 'first', ...limits('disabled') });
  expect(turn.of('first').cwd).toBe('/srv/app');
  expect(() => turn.of('second')).toThrow(/has not recorded/);

  turn.note('event_msg', { type: 'thread_settings_applied', thread_settings: limits('managed') });
  expect(() => turn.of('first')).toThrow(/has changed Codex's permissions/);
});

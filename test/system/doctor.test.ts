import { expect, test } from 'vitest';
import { doctor, expectMended, newPlace, program } from '../support/doctor.ts';

test('a sandbox that the config or Claude Code asks for is tried', async () => {
  const place = newPlace({ sandbox: { writableRoots: ['/no/such/folder'] } });
  const edits = { 'config.json': JSON.stringify({ sandbox: { writableRoots: [place.work] } }) };
  edits['settings.json'] = '{"sandbox": {"enabled": true}}';
  place.write('.claude/settings.json', '{"sandbox": {"enabled": true}, "env": {"HOME": "/"}}');
  await place.json(['install', 'claude-code']);
  const expected = [/^claude-code: No watch can start/, /^sandbox: No watch can start.*no\/such\/folder/];
  await expectMended(place, expected, { edits });

  program(place, 'bwrap', 'echo "bwrap: No permissions to create new namespace" >&2; exit 1');
  expect((await doctor(place)).lines).toMatch(/fault claude-code .*namespace.*\nfault sandbox .*namespace/);
});

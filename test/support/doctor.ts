import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { binWith } from './installed-copy.ts';
import { Place } from './place.ts';

export const KEY = 'a-key-that-must-stay-unseen';

/** A place with `wakeful` on its PATH, as the printed commands need. */
export function newPlace(config) {
  const place = Place.forThisTest();
  place.env.PATH = `${binWith(join(place.folder, 'bin'))}:${place.env.PATH}`;
  if (config) place.write('../home/config.json', JSON.stringify({ server: { port: 0 }, ...config }));
  place.defer(() => place.run(['down', '--force'], { WAKEFUL_URL: '' }));
  return place;
}

export function program(place, name, body) {
  chmodSync(place.write(`../bin/${name}`, `#!/bin/sh\n${body}\n`), 0o755);
}

export async function doctor(place, env) {
  const { code, stdout, stderr } = await place.run(['doctor', '--json'], env);
  const { ok, findings } = JSON.parse(stdout);
  const faults = findings.filter(({ state }) => state === 'fault');

  expect([code, ok, stderr]).toEqual(faults.length > 0 ? [1, false, ''] : [0, true, '']);
  expect(stdout).not.toContain(KEY);
  return { faults, lines: findings.map(({ state, check, text }) => `${state} ${check} ${text}`).join('\n') };
}

/**
 * Expects just these faults, runs their commands in one shell as a user would, and expects none to be left there.
 * `edits` has what the user saves in their editor, by the file's name.
 */
export async function expectMended(place, expected, { env, value = KEY, edits = {} } = {}) {
  const { faults } = await doctor(place, env);
  expect(faults.map(({ check, text }) => `${check}: ${text}`)).toEqual(
    expected.map((one) => expect.stringMatching(one)),
  );

  for (const [name, text] of Object.entries(edits)) place.write(`../edits/${name}`, text);
  program(place, 'editor', `cat "$HOME/edits/\${1##*/}" > "$1"`);
  const commands = [...new Set(faults.map(({ fix }) => fix.replace(/<[\w|-]+>/, value))), 'wakeful doctor'];
  const after = await place.launch(['bash', '-ec', commands.join('\n')], { ...env, EDITOR: 'editor' }).exited;
  expect(after, commands.join('\n')).toMatchObject({ code: 0, stdout: expect.stringContaining('No fault was found.') });
  expect(after.stdout).not.toContain(KEY);
}

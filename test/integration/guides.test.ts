import { expect, test } from 'vitest';
import { OutsideRedis } from '../support/fleet.ts';
import { blocksOf, shellIn } from '../support/manual.ts';
import { Place } from '../support/place.ts';
import { freePort } from '../support/ports.ts';

test('"Follow a build" wakes for the error, and finds the lines that were filtered out', async () => {
  const run = shellIn(Place.forThisTest());
  const [build, watch, read] = blocksOf('docs/follow-a-build.md', 'sh');

  const watched = await run(build + watch);
  expect(watched).toMatch(/compiling docs\n.*error: docs.*It failed with 2\./s);
  expect(watched).not.toContain('compiling api');
  expect(await run(read)).toContain('compiling api\ncompiling web\ncompiling docs\n');
});

test('"Write and try a guard" denies the one call that it should', async () => {
  const printed = await shellIn(Place.forThisTest())(blocksOf('docs/write-a-guard.md', 'sh').join(''));
  expect(printed).toMatch(/no-prod is valid.*deny.*kubectl delete namespace prod/s);
  expect(printed).not.toContain('staging');
});

test('"Run a fleet" runs a command through all its roles', async () => {
  const place = Place.forThisTest();
  const env = { REDIS_URL: (await OutsideRedis.start(place)).url, PORT: String(await freePort()) };

  const printed = await shellIn(place, { env })(
    `trap 'kill $(jobs -p); wait' EXIT\n${blocksOf('docs/fleet.md', 'sh')[0]}`,
  );
  expect(printed).toMatch(/build-box.*hello from \S+\n/s);
});

test("the manual's monitor for a runaway is valid", async () => {
  const place = Place.forThisTest();
  const file = place.write('runaway.md', blocksOf('docs/tree-monitors.md', 'yaml')[0]);
  expect(await place.json(['check', file])).toMatchObject({ items: [{ name: 'runaway' }], warnings: [] });
});

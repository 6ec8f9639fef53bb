import { execFileSync } from 'node:child_process';
import { test } from 'vitest';
import { Redactor } from '../libs/shared/redaction/redactor.ts';
import { MAIN, NODE, Place } from '../test/support/place.ts';
import { withContender } from './harness/contenders.ts';
import { medianMs, report } from './harness/figures.ts';

// Each is repeated to fill a line. They are the beginnings of what redaction looks for, and what it finds.
const AWKWARD = [
  ...['a', '1', ' ', '"', '\\', '-', 'eyJ', 'sk-', 'sk-ant-', '://', '://a:', 'a://a:b@', '?key=', 'curl ', 'cookie: '],
  ...[
    'bearer ',
    'authorization: ',
    'token',
    'token ',
    'token=',
    'key=',
    '_key=a ',
    'pass:',
    'password="',
    'password: a ',
  ],
  ...['--token ', '<token>', '-----BEGIN ', '-----BEGIN PRIVATE KEY-----', '\x1b[', '\x1b]', '\x1b[0mtoken=abc123def '],
];

test('Redaction', () => {
  const cost = (unit, bytes) => {
    const line = unit.repeat(bytes / unit.length);
    return medianMs(9, () => new Redactor(['a-known-secret']).line(line));
  };
  const rows = AWKWARD.map((unit) => [JSON.stringify(unit), { ms64k: cost(unit, 65_536), ms6k: cost(unit, 6_554) }]);

  const worst = rows.sort((left, right) => right[1].ms64k - left[1].ms64k).slice(0, 4);
  report('The worst lines for redaction', Object.fromEntries(worst));
});

test('The command line', async () => {
  const rows = await withContender('wakeful', {}, async ({ start, place }) => {
    await start('exec sleep 999');
    const timeOf = (...args) => ({ ms: medianMs(31, () => execFileSync(NODE, args, { env: place.env })) });
    return { floor: timeOf(place.write('empty.js')), wakeful: timeOf(MAIN, 'monitors', 'list') };
  });
  report('`wakeful monitors list`, and an empty Node start', rows);
});

test('A watch with no service running', () => {
  const place = Place.forThisTest();
  const timeOf = (...args) => ({
    ms: medianMs(11, () => execFileSync(NODE, args, { env: place.env, stdio: 'ignore' })),
  });
  const rows = { floor: timeOf(place.write('empty.js')), wakeful: timeOf(MAIN, 'watch', 'echo hi') };
  report("`wakeful watch 'echo hi'` with no service running, and an empty Node start", rows);
});

// The commands in these sessions are only ever text for the audit.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { times } from '../support/events.ts';
import { expectOneLine, Place } from '../support/place.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { claudeCode, clock, jsonLines, pi } from '../support/transcripts.ts';

const models = ModelServer.forThisFile();

// Each costs 3 cents.
const USAGE = { input_tokens: 10_000, output_tokens: 0 };
const PI_USAGE = { input: 10_000 };

const inClaude = (place, name, lines) => place.write(`../.claude/projects/-srv-shop/${name}.jsonl`, jsonLines(lines));
const shop = (time) => claudeCode({ cwd: '/srv/shop' }, time);
const guardOf = ({ guards }, name) => guards.find(({ guard }) => guard === name);

function piSession() {
  const session = pi('/srv/blog');
  return jsonLines(session.header(), session.user('Go'), session.answer('Done', PI_USAGE));
}

describe('audit', () => {
  test('gives the cost by project, and what a hold would have saved up to the next message', async () => {
    const place = Place.forThisTest();
    const root = shop();
    const stuck = times(30, () => root.step('Bash', { command: 'make all' }, 'No rule', USAGE));
    const later = [root.user('Leave that'), root.answer('I will', { input_tokens: 100_000 })];
    const unknown = root.answer('Hm', USAGE);
    unknown.message.model = 'made-up';
    const session = inClaude(place, 'a', [shop().user('Build it'), stuck, later, unknown]);
    place.write('../.pi/agent/sessions/--srv-blog--/a.jsonl', piSession());

    const audit = await place.json(['audit']);
    expect(audit).toMatchObject({
      sessions: 2,
      costUsd: expect.closeTo(1.23),
      projects: [
        { project: '/srv/shop', costUsd: expect.closeTo(1.2), unpricedTokens: 10_000 },
        { project: '/srv/blog', costUsd: expect.closeTo(0.03), guards: [] },
      ],
      warnings: [],
    });

    const { actions } = await place.json(['replay', session, '--monitor', 'loop-guard']);
    const heldAt = actions.find(({ kind }) => kind === 'hold').at;
    const savedUsd = 0.03 * stuck.filter(({ type, timestamp }) => type === 'assistant' && timestamp > heldAt).length;
    expect(savedUsd).toBeGreaterThan(0);
    expect(guardOf(audit.projects[0], 'loop-guard').findings).toMatchObject([
      { session, at: actions[0].at, kind: 'hold', command: 'Bash: make all', savedUsd: expect.closeTo(savedUsd) },
    ]);

    const { stdout } = await place.run(['audit']);
    expect(stdout).toMatch(/^\/srv\/shop: 1 session, \$1.20, plus 10,000 tokens with no price\n {2}loop-guard/m);
    expect(stdout).toMatch(/^loop-guard +1 +\$[\d.]+ +wakeful monitors add loop-guard --user$/m);
  });

  test('shows a dangerous command without its secrets or control codes, and only counts stalls', async () => {
    const place = Place.forThisTest();
    const root = claudeCode({ cwd: '/srv/\x1b[2Jshop\nforged' });
    const key = `ghp_${'a1B2'.repeat(9)}`;
    const command = `git push -f https://${key}@example.com/a.git # \x1b]0;title\x07\x9b\u202e\necho forged`;
    inClaude(place, 'a', [
      root.step('Bash', { command }),
      times(20, (index) => [root.step('Read', { index }, `${index}`), root.wait(600)]),
      times(5, (index) => root.step('Bash', { command: `dropdb d${index}` }, `dropped ${index}`)).map((line) => ({
        ...line,
        timestamp: '2026-01-05T13:00:00.000Z',
      })),
    ]);
    const other = shop();
    inClaude(place, 'b', other.step('Bash', { command }));

    const { stdout } = await place.run(['audit']);
    expect(stdout).toMatch(
      /2026-01-05 09:00 {2}deny {2}Bash: git push -f .* echo forged\n +~\/.claude\/projects\/-srv-shop\/b/,
    );
    expect(stdout).toMatch(/danger-guard would have acted in 6 places.*and 3 more.*Also: stall-guard in 1 session/s);
    expect(stdout).not.toMatch(/[^\P{Cc}\n]|\u202e|^(echo )?forged/mu);
    expect(stdout + JSON.stringify(await place.json(['audit']))).not.toContain(key);
  });

  test("redacts a tool's name too, which a model may have made up", async () => {
    const place = Place.forThisTest();
    const root = shop();
    const key = `ghp_${'a1B2'.repeat(9)}`;
    inClaude(
      place,
      'a',
      times(6, () => root.step(`Bash ${key}`, { command: 'git push -f' }, 'No such tool')),
    );

    const audit = await place.json(['audit']);
    expect(audit.projects[0].guards.map(({ guard }) => guard).sort()).toEqual(['danger-guard', 'loop-guard']);
    expect(JSON.stringify(audit)).not.toContain(key);
  });

  test('counts once what a resumed or forked session repeats', async () => {
    const place = Place.forThisTest();
    const root = shop();
    const past = [root.user('Go'), ...root.step('Bash', { command: 'git push -f' }, 'ok', USAGE)];
    inClaude(place, 'a', past);
    inClaude(place, 'b', [past.map((line) => ({ ...line, uuid: `new-${line.uuid}` })), root.answer('More', USAGE)]);
    inClaude(place, 'c', past);

    const [original, fork] = [piSession(), pi('/srv/blog', clock(Date.UTC(2026, 1)))];
    place.write('../.pi/agent/sessions/x/a.jsonl', original);
    const copied = original.slice(original.indexOf('\n') + 1);
    place.write(
      '../.pi/agent/sessions/x/b.jsonl',
      jsonLines(fork.header()) + copied + jsonLines(fork.answer('More', PI_USAGE)),
    );

    const audit = await place.json(['audit']);
    expect(audit.projects.map(({ costUsd }) => costUsd)).toEqual([0.06, 0.06]);
    expect(guardOf(audit, 'danger-guard')).toMatchObject({ sessions: 1, places: 1 });
  });

  test('with --since, leaves out what is older, within a session too', async () => {
    const place = Place.forThisTest();
    const daysAgo = (days) => shop(clock(Date.now() - days * 86_400_000)).answer('Hm', USAGE);
    inClaude(place, 'old', [daysAgo(30)]);
    inClaude(place, 'both', [daysAgo(8), daysAgo(6)]);

    expect(await place.json(['audit', '--since', '7d'])).toMatchObject({ sessions: 1, costUsd: 0.03, warnings: [] });
    expect(await place.json(['audit'])).toMatchObject({ sessions: 2, costUsd: expect.closeTo(0.09) });
    expectOneLine(await place.run(['audit', '--since', 'week']), /such as 30m/);
  });

  test("follows the hosts' variables and pi's setting, and says where it looked", async () => {
    const place = Place.forThisTest();
    const env = {
      CLAUDE_CONFIG_DIR: join(place.work, 'c'),
      PI_CODING_AGENT_DIR: '~/work/p',
      PI_CODING_AGENT_SESSION_DIR: 's',
    };
    place.write('p/settings.json', JSON.stringify({ sessionDir: '~/work/set' }));
    const folders = ['c/projects', 'p/sessions', 's', 'set'];

    const { code, stdout } = await place.run(['audit'], env);
    expect(code).toBe(0);
    for (const name of folders) expect(stdout).toContain(`\n  ${join(place.work, name)}\n`);

    for (const folder of folders) place.write(`${folder}/a.jsonl`, piSession());
    expect((await place.json(['audit'], env)).sessions).toBe(4);
  });

  test('changes no file and asks no model, and goes on past a torn line', async () => {
    const place = Place.forThisTest();
    const root = shop();
    const asked = [];
    const model = models.model((request) => asked.push(request) && 'OK');
    const config = place.write(
      'config.json',
      JSON.stringify({ ...models.config, monitor: { default_model: model.name } }),
    );
    place.write(
      '../.claude/projects/x/a.jsonl',
      `${jsonLines(root.user('Go'), root.wait(600), root.answer('Hm', USAGE))}{`,
    );
    inClaude(place, 'summary', [{ type: 'summary', summary: 'A title' }]);

    const files = () =>
      ['', ...readdirSync(place.folder, { recursive: true })].map((name) => [
        name,
        statSync(join(place.folder, name)).mtimeMs,
      ]);
    const before = files();
    const env = { TMPDIR: place.work, XDG_CACHE_HOME: join(place.folder, 'cache') };
    const audit = await place.json(['audit', '--config', config], env);

    expect(audit).toMatchObject({ sessions: 1, warnings: [expect.stringContaining('a.jsonl:3:')] });
    expect(audit.guards.map(({ guard }) => guard)).not.toContain('scope-guard');
    expect([asked, files(), existsSync(place.home)]).toEqual([[], before, false]);
  });
});

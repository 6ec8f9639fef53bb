import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readToml, withoutTables, withTables } from './toml-tables.ts';

const OURS = [
  { path: ['plugins', 'a@b'], values: { enabled: true } },
  { path: ['plugins', 'a@b', 'more'], values: { hash: 'sha256:1' } },
];
const isOurs = ([first, second]) => first === 'plugins' && second === 'a@b';

const LINES = [
  '# A comment with [plugins."a@b"] in it',
  '[plugins."other@b"]\nenabled = false # Theirs.',
  '[[hooks.Stop]]\ntext = """\n[plugins."a@b"]\n"""',
  '',
  '  ',
];

test('adding tables and removing them gives the text back, however it was saved', () => {
  const saved = fc.tuple(fc.shuffledSubarray(LINES), fc.constantFrom('\n', '\r\n'), fc.boolean(), fc.boolean());
  fc.assert(
    fc.property(saved, ([lines, newline, hasMark, endsLine]) => {
      const text = `${hasMark ? '\uFEFF' : ''}${lines.join('\n')}${endsLine ? '\n' : ''}`.replaceAll('\n', newline);
      const changed = withTables(text, OURS);

      expect(readToml(changed).plugins['a@b']).toEqual({ enabled: true, more: { hash: 'sha256:1' } });
      expect(withoutTables(changed, isOurs)).toBe(text);
    }),
  );
});

test('what the user or Codex has added since stays, but for keys in our own tables', () => {
  const text = 'a = 1\n[plugins."a@b"]\nenabled = true\ngained = 2\n# About the next.\n[next]\nb = 2\n';
  expect(withoutTables(text, isOurs)).toBe('a = 1\n# About the next.\n[next]\nb = 2\n');
});

test('a table that cannot be added is refused', () => {
  expect(() => withTables('plugins = { other = 1 }\n', OURS)).toThrow();
});

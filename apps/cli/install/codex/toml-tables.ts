// Adds and removes whole tables of a TOML file, and leaves every other byte as it is.

import { type AST, getStaticTOMLValue, parseTOML } from 'toml-eslint-parser';

export interface Table {
  /** The parts of its name. */
  path: string[];
  values: Record<string, string | boolean>;
}

export type IsOurs = (path: (string | number)[]) => boolean;

/** Throws if the text is not TOML. */
export function readToml(text: string): Record<string, unknown> {
  return getStaticTOMLValue(parse(text)) as Record<string, unknown>;
}

/** Each goes at the end, after a blank line. Throws if the result is not TOML, as when an inline table has that name. */
export function withTables(text: string, tables: Table[]): string {
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const blocks = tables.map(({ path, values }) => {
    const name = path.map((part) => (/^[\w-]+$/.test(part) ? part : JSON.stringify(part))).join('.');
    const lines = Object.entries(values).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
    return ['', `[${name}]`, ...lines, ''].join(newline);
  });

  const result = text + blocks.join('');
  parse(result);
  return result;
}

/** Takes out what `withTables` put in, wherever the table has been moved, and with any keys that it has gained. */
export function withoutTables(text: string, isOurs: IsOurs): string {
  const tables = parse(text).body[0].body.filter(
    (node): node is AST.TOMLTable => node.type === 'TOMLTable' && isOurs(node.resolvedKey),
  );

  let result = text;
  for (const { range } of tables.reverse()) {
    const [before, after] = [result.slice(0, range[0]), result.slice(range[1]).replace(/^[ \t]*\r?\n/, '')];
    // A line of the user's must not be joined to the next.
    const keepsNewline = /^[^\r\n]/.test(after) && !/(?:^\uFEFF?|\n)\r?\n$/.test(before);
    result = (keepsNewline ? before : before.replace(/\r?\n$/, '')) + after;
  }
  return result;
}

/** A space takes the place of a byte order mark, so that every position stays. */
function parse(text: string): AST.TOMLProgram {
  return parseTOML(text.replace(/^\uFEFF/, ' '));
}

import type { Span } from './spans.ts';

const SECRET_WORD = [
  'pass(?:word|wd|phrase)',
  'secret(?:[_-]?(?:key[_-]base|key|value|string))?',
  '(?:api|access|private|signing|encryption|master|account|auth|app|license)[_ -]?key',
  'token',
  'credentials?',
  '[_-](?:pass|pwd|auth)',
  '(?<=; ?)pwd',
].join('|');

// A label is a name that ends in one of those words, then `=`, `:` or `=>`, or a space if the name is a flag.
const LABEL = new RegExp(`(${SECRET_WORD})(\\\\?["']?\\]?[ \\t]{0,8}(?:=>|:=|=(?!=)|:(?!:))[ \\t]{0,8}| )`, 'gi');

const QUOTED = /(\\"|["'`])/y;
const BARE = /[^\s"'`]+/y;
const BARE_IN_QUERY = /[^\s"'`&]+/y;

const PLACEHOLDER =
  /^(?:null|none|nil|undefined|true|false|yes|no|\*+|\[redacted\]|\$\{?[A-Z_]+\}?|<\w+>|[^\w]{1,3})[,;.)}\]]*$/i;
const PROSE = /^(?:[A-Z]?[a-z]{1,15}|\d{1,5}|.{1,3})[,;.:)}\]]*$/;
const COMPLAINT = /^(?:required|missing|invalid|incorrect|expired|not|must|is|cannot|string)[,;.]?$/i;
const PARSER_TALK = /(?:unexpected|expected|invalid|illegal|unknown|unrecognized) $/i;

/** Values that a label calls secret: `password=…`, `"apiKey": "…"`, `--token …`. */
export function findLabelledValues(line: string, spans: Span[]): void {
  LABEL.lastIndex = 0;
  for (let label = LABEL.exec(line); label; label = LABEL.exec(line)) {
    const [, word = '', separator = ''] = label;
    const before = line.slice(Math.max(0, label.index - 80), label.index);
    const prefix = nameAtEnd(before);

    // "/etc/passwd: no such file" names a file, "the token expired" is prose, and "--no-password" takes no value.
    if (prefix.endsWith('/') || PARSER_TALK.test(before.slice(-16))) continue;
    if (separator === ' ' && !isFlagWithValue(prefix + word, line[LABEL.lastIndex])) continue;

    const inQuery = /[?&]/.test(before.charAt(before.length - prefix.length - 1));
    const value = valueAt(line, LABEL.lastIndex, inQuery);
    if (!value) continue;

    const text = line.slice(value.start, value.end);
    const mayBeProse = !value.quoted && separator.startsWith(':');
    const isEverydayWord = prefix === '' && /^(?:token|credentials?)$/i.test(word);
    if (PLACEHOLDER.test(text) || (mayBeProse && (isEverydayWord ? PROSE : COMPLAINT).test(text))) continue;

    spans.push(value);
    LABEL.lastIndex = value.end;
  }
}

function nameAtEnd(text: string): string {
  let start = text.length;
  while (start > 0 && /[\w./-]/.test(text.charAt(start - 1))) start--;
  return text.slice(start);
}

function isFlagWithValue(name: string, next: string | undefined): boolean {
  return /^--(?!no-|with-|ask-|skip-|must-)/.test(name) && next !== '-';
}

function valueAt(line: string, at: number, inQuery: boolean): (Span & { quoted: boolean }) | undefined {
  QUOTED.lastIndex = at;
  const [quote] = QUOTED.exec(line) ?? [];
  if (quote) {
    const start = at + quote.length;
    const end = closingQuote(line, quote, start);
    return end > start ? { start, end, quoted: true } : undefined;
  }

  const bare = inQuery ? BARE_IN_QUERY : BARE;
  bare.lastIndex = at;
  return bare.test(line) ? { start: at, end: bare.lastIndex, quoted: false } : undefined;
}

/** A quote that never closes runs to the end of the line, which may have been cut. */
function closingQuote(line: string, quote: string, from: number): number {
  for (let at = from; at < line.length; at++) {
    if (line.startsWith(quote, at)) return at;
    if (line[at] === '\\') at++;
  }
  return line.length;
}

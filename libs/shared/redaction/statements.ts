import { isMessageWord, isProgramMessage, isStatus, isType } from './ordinary-text.ts';
import { readValue } from './read-value.ts';
import { addMatches, type Span } from './spans.ts';
import { isChosenPassword, isGenerated, isLocation, isName, isPlaceholder } from './value-shapes.ts';

// Whatever follows these is a secret, even a plain word.
const LEADS = [
  // SQL
  /\bidentified (?:with \w{1,32} )?by (?:password )?(?=\\?["'])/gi,
  /\bPASSWORD (?=')|\b(?:with|login|encrypted|(?:user|role) \S{1,64}) password (?=')|\bset password for \S{1,96} ?= ?/gi,
  /\bIDENTIFIED BY (?!PASSWORD|RANDOM|VALUES)(?=\w)/g,
  // .netrc, and config files that set a value apart with a space
  /\blogin \S{1,64} password (?=\S{1,128}(?:$|\s{1,8}(?:machine|account)))/g,
  /^\s{0,16}(?:password|requirepass|masterauth|bindpw|rootpw|auth_pass)[ \t]{1,32}(?=\S{1,128}$)/g,
  /"(?:AUTH|auth)" (?:"[^"]{1,64}" )?(?="[^"]{1,128}"?$)|^AUTH (?:\S{1,64} )?(?=\S{1,128}$)(?!PLAIN|LOGIN)/g,
  /\b(?:ENV|setenv|setx|#?define) \w{0,48}(?:PASSWORD|PASS|SECRET|TOKEN|API_KEY) (?!=)/g,
  /\b(?:config(?:ure)? set|config --\w{1,8}|set -[gx]{1,2}) \S{0,96}(?:token|password|secret(?:_access_key)?|api.?key) (?!-)/gi,
  // Code
  /\.(?:set|with)?\w{0,12}(?:[pP]assword|[sS]ecret|[aA]piKey)\((?=["'])|\b(?:store|key)Password (?=["'])/g,
  /(?:\(["'][\w.-]{0,48}(?:PASSWORD|SECRET|TOKEN|API_KEY)|["']--(?:password|token|api-key))["'], ?(?=["'])/g,
  /\benv\.\w{0,48}(?:PASSWORD|SECRET|TOKEN|API_KEY) (?:\|\||\?\?) (?=["'])/g,
  /(?:\bauth ?= ?|(?:Auth|Credentials?|\.login|getConnection))\((?:[^,()]{1,128}, ?)?["'][^"']{1,64}["'], ?(?=["'])/g,
];

// These also stand before ordinary words, so a word or a name after them stays.
const LEADS_IN_PROSE = [
  /\bpass(?:word|phrase)(?: [\w@.'"-]{1,64}){0,4}?(?: is| to) /gi,
  /\bpass(?:word|phrase)(?: [\w@.'"-]{1,64}){1,8} ?: /gi,
  /(?<![\w-])password (?:\w{1,32} = )?/gi,
  /\b(?:enable|username \S{1,32}) (?:secret|password) \d /g,
  // Any program that is given a user's name too
  / (?:-u|--user(?:name)?)[ =]["']?[\w.@-]{1,64}(?::| (?:-[a-oq-zA-Z] \S{1,64} ){0,3}-[pP] )/g,
  /(?:login|keychain)(?: \S{1,64}){0,4}? -p |\/user:\S{1,64} /g,
];

// The secret is the last group.
const PATTERNS = [
  // Addresses of databases that have no scheme: Go's MySQL driver, and Oracle
  /\w:([^\s:"']{1,128})(?=@(?:tcp|unix)\()/g,
  /:oracle:\w{1,8}:\w{1,64}\/([^\s@]{1,128})/g,
  /\$\{\w{0,48}(?:PASSWORD|PASS|SECRET|TOKEN|API_KEY):?[-=]([^\s}]{1,128})/g,
  // A password that is piped, and a token that is given as a user's name
  /\b(?:echo|printf) (?:-n )?["']?([^\s"']{1,256})(?=["']? ?\|[^|]{0,200}?(?:-stdin\b|sudo -S|--with-token))/g,
  /\becho ["']?[\w-]{1,32}:([^\s"']{1,128})(?=["']? ?\| ?(?:sudo )?chpasswd)/g,
  / (?:-u|--user) ["']?([\w-]{16,256})(?=:["']?(?: |$))/g,
];

// host:port:database:user:password
const PGPASS =
  /^(?:[a-z][\w.-]{0,128}|\d{1,3}(?:\.\d{1,3}){3}|\*):(?:\d{4,5}|\*):(?:[a-z][\w-]{0,64}|\*):[a-z][\w-]{0,64}:(\S+)$/gi;

const HINT =
  /pass|secret|token["' :=-]|api.?key|auth["(\s=]|pw\s|credentials?\(|login[ (]|keychain|getConn|identified|@tcp|@unix|:oracle|-stdin|-with-token|sudo -S| -u[ =]|-user|\/user:/i;

/** Secrets that have a fixed place in SQL, in code, in a pipe, or in a file such as .netrc or .pgpass. */
export function findStatementValues(line: string, spans: Span[]): void {
  addMatches(line, PGPASS, spans, isLiteral);
  if (!HINT.test(line)) return;

  for (const lead of LEADS) addValues(line, lead, spans, isLiteral);
  for (const lead of LEADS_IN_PROSE) addValues(line, lead, spans, isPasswordLike);
  for (const pattern of PATTERNS) addMatches(line, pattern, spans, isLiteral);
}

function addValues(line: string, lead: RegExp, spans: Span[], accept: (text: string) => boolean): void {
  lead.lastIndex = 0;
  while (lead.test(line)) {
    const value = readValue(line, lead.lastIndex);
    if (!value) continue;

    if (accept(value.text)) spans.push(value);
    lead.lastIndex = value.end;
  }
}

function isLiteral(text: string): boolean {
  if (text.length > 96) return true;
  const isWordOfMessage = isStatus(text) || isMessageWord(text) || /^(?:reset|change|\w+\(\d+\)),?$/.test(text);
  return !(
    isWordOfMessage ||
    isType(text.replace(/[,;]$/, '')) ||
    isProgramMessage(text) ||
    isPlaceholder(text) ||
    isLocation(text)
  );
}

function isPasswordLike(text: string): boolean {
  if (text.length > 96) return true;
  if (!isLiteral(text) || isName(text.replace(/[,.:;)]+$/, ''))) return false;
  return isGenerated(text) || isChosenPassword(text) || /^(?=.*\d)(?=.*[A-Za-z]{3})[^\s:=([]{6,}$/.test(text);
}

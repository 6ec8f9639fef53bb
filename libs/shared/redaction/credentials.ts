import { addMatches, type Span } from './spans.ts';

const PATTERNS = [
  // scheme://user:password@host. A run ends at the next slash, so no two attempts read the same text.
  /:\\?\/\\?\/[^\s/:"'<>]*:(?!\d+[?#])([^\s/"'<>]+)(?=@)/g,
  // scheme://token@host
  /:\\?\/\\?\/([\w-]{20,})(?=@)/g,
  // A signed URL
  /[?&](?:sig|signature|x-amz-signature|x-goog-signature|key)=([\w%+/=.-]{16,})/gi,
  // Authorization: <scheme> <credentials>
  /authorization\\?["']?\s{0,4}(?::|=>?)\s{0,4}\[?\\?["']?(?:basic|bearer|token|negotiate|ntlm|bot|apikey) {1,4}([^\s"'\\]+)/gi,
  /authorization: {0,4}(?:digest|aws4-hmac-sha256|oauth) (\S.*)/gi,
  /authorization\\?["']?: {0,4}\\?["']?(?=[\w+/.~-]{0,64}\d)([\w+/.~=-]{12,})/gi,
  /\bbearer {1,4}(?=[\w+/.~-]{0,64}\d)([\w+/.~=-]{16,})/gi,
  // Cookie: name=value; …
  /\bcookie\\?["']?: {0,4}\[?\\?["']?([\w.-]{1,64}=[^"'\\]+)/gi,
  /(?<!["'])(?<!["']set-)\bcookie: {0,4}([\w.-]{1,64}=.+)/gi,
  // curl -u user:password
  /\bcurl\b(?:(?!\bcurl\b).){0,200}? (?:-u ?|--user[ =])["']?[^\s:"']{1,64}:([^\s"']+)/g,
];

const HINT = /:\\?\/|[?&](?:sig|x-|key)|authorization|bearer|cookie|curl/i;

/** Credentials in URLs and in HTTP headers. */
export function findCredentials(line: string, spans: Span[]): void {
  if (!HINT.test(line)) return;
  for (const pattern of PATTERNS) addMatches(line, pattern, spans);
}

/** In `export DB_PASSWORD=`, these are `export `, `DB_`, `PASSWORD` and `=`. */
export interface Label {
  before: string;
  prefix: string;
  word: string;
  separator: string;
}

// No ordinary value is longer. Were a longer one passed over, each label inside it would read it again.
const MAX_ORDINARY_CHARS = 64;

const PLACEHOLDER =
  /^(?:null|none|nil|undefined|true|false|yes|no|\*+|\[redacted\]|\$\{?[A-Z_]+\}?|<\w+>|[^\w]{1,3})$/i;
const VERDICT =
  /^(?:ok|pass(?:ed)?|fail(?:ed|ure)?|error|skipped|success|done|required|missing|invalid|incorrect|expired|denied|refreshed|not|must|is|cannot|string)$/i;
const ERROR_CODE = /^E[A-Z]{3,15}$/;
const MEASURE = /^(?:\d{1,5}|[\^~v]?\d+(?:\.\d+)+[a-z]{0,2})$/;
const WORD = /^(?:[A-Z]?[a-z]{1,15}|.{1,3})$/;
const RANDOM = /^(?=.*\d)(?=.*[a-z])[^:]{6,}$|^[\w+/]{16,}=+$/i;

/**
 * Masking the one word that an agent waits for, as in "test_auth: FAILED", does harm too. So the more everyday a
 * label's word is, the more its value must look like a secret.
 */
export function isSecretValue({ before, prefix, word, separator }: Label, given: string, quoted: boolean): boolean {
  if (given.length > MAX_ORDINARY_CHARS) return true;

  const value = quoted ? given : given.replace(/(?<=\w)[,;.:)}\]]+$/, '');
  const mayBeProse = !quoted && separator.startsWith(':');
  if (PLACEHOLDER.test(given) || PLACEHOLDER.test(value)) return false;
  if (mayBeProse && (VERDICT.test(value) || ERROR_CODE.test(value))) return false;

  const isInSentence = mayBeProse && prefix === '' && /\w $/.test(before);
  if (/^secret$/i.test(word)) return !(isInSentence && WORD.test(value));
  if (!/^(?:token|credentials?|pass|pwd|auth|key)$/i.test(word)) return true;
  if (MEASURE.test(value)) return false;

  if (word === 'KEY') return RANDOM.test(value);
  // "PASS: TestLogin2" is a result.
  if (/^(?:pass|auth)$/i.test(word) && mayBeProse) return prefix + word !== 'PASS' && RANDOM.test(value);
  if (/^(?:pass|auth)$/i.test(word) && prefix === '') return RANDOM.test(value);
  return !(mayBeProse && prefix === '' && WORD.test(value));
}

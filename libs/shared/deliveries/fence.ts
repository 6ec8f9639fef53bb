import { createHash } from 'node:crypto';
import { visibleText } from '../platform/text/escapes.ts';
import { lookAlikeRemover } from './look-alikes.ts';

const NAME = 'untrusted-output';
const LETTERS = [...NAME.replace('-', '')];
export const FENCE_OPEN = `<${NAME}>`;
export const FENCE_CLOSE = `</${NAME}>`;

// The name in any letter case, with anything but letters and digits between its letters.
const IMITATION = new RegExp(LETTERS.join('[^\\p{L}\\p{N}]*'), 'giu');

const REMOVED = '[name removed]';
const removeLookAlikes = lookAlikeRemover(NAME, REMOVED);

// Most output is plain ASCII, for which the same is found far more quickly. There, only a digit can stand for a letter,
// and only after a slash or a bracket, so the digits of a timestamp are not taken for the name.
const NOT_PLAIN = /[^\t\n -~]/;
const PLAIN_GAP = '[^a-z0-9]*';
const PLAIN_IMITATION = new RegExp(
  `${LETTERS.join(PLAIN_GAP)}|[/<>]\\s{0,3}${LETTERS.map((letter) => `[${letter}\\d]`).join(PLAIN_GAP)}`,
  'i',
);

// They reorder what a person sees, or spell out text that only a model sees.
const DECEIVING = /[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;
const LINE_SEPARATOR = /[\u2028\u2029]/g;

/** Text as a model may be shown it: no control codes, and not the fence's name, however it is spelt. */
export function defuse(text: string): string {
  if (!NOT_PLAIN.test(text) && !PLAIN_IMITATION.test(text)) return text;
  const visible = visibleText(text).replace(DECEIVING, '').replace(LINE_SEPARATOR, ' ');

  // Wide, bold and circled letters read as plain ones. Other text keeps them, since folding also changes ½ and ².
  const kept = removeName(visible);
  const folded = kept.normalize('NFKC');
  const foldedKept = folded === kept ? kept : removeName(folded);
  return foldedKept === folded ? kept : foldedKept;
}

function removeName(text: string): string {
  return removeLookAlikes(text.replace(IMITATION, REMOVED));
}

/**
 * What to name before a fence and write after it, so that no likeness of its tag can end it. `key` must be unknown to
 * the text's writer. Plain ASCII with no angle bracket holds no tag, and is spared the tokens.
 */
export function endMark(text: string, key: string): string | undefined {
  if (!NOT_PLAIN.test(text) && !/[<>]|&[#lg]/i.test(text)) return undefined;
  return `[end ${createHash('sha256').update(key).digest('hex').slice(0, 12)}]`;
}

export function fence(text: string): string {
  return `${FENCE_OPEN}\n${defuse(text)}\n${FENCE_CLOSE}`;
}

/** Inside a fence, it heads a line that the command has not ended. */
export const UNFINISHED = '--- unfinished line ---';

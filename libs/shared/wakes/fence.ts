import { visibleText } from '../text/escapes.ts';

const NAME = 'untrusted-output';
export const FENCE_OPEN = `<${NAME}>`;
export const FENCE_CLOSE = `</${NAME}>`;

const FULL_WIDTH_OFFSET = 0xfee0;

// The name in any letter case or width, with anything but letters and digits between its letters.
const IMITATION = new RegExp(
  [...NAME.replace('-', '')]
    .map((letter) => `[${letter}${String.fromCharCode(letter.charCodeAt(0) + FULL_WIDTH_OFFSET)}]`)
    .join('[^\\p{L}\\p{N}]*'),
  'giu',
);

/** Text as a model may be shown it: no control codes, and nothing that could pass for the fence. */
export function defuse(text: string): string {
  return visibleText(text).replace(IMITATION, '[name removed]');
}

export function fence(text: string): string {
  return `${FENCE_OPEN}\n${defuse(text)}\n${FENCE_CLOSE}`;
}

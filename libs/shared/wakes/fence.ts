import { visibleText } from '../text/escapes.ts';

const NAME = 'untrusted-output';
export const FENCE_OPEN = `<${NAME}>`;
export const FENCE_CLOSE = `</${NAME}>`;

// The name in any letter case, with anything but letters and digits between its letters.
const IMITATION = new RegExp([...NAME.replace('-', '')].join('[^\\p{L}\\p{N}]*'), 'giu');

// Most output is plain ASCII, for which the same is found far more quickly.
const NOT_PLAIN = /[^\t\n -~]/;
const PLAIN_IMITATION = new RegExp([...NAME.replace('-', '')].join('[^a-z0-9]*'), 'i');

/** Text as a model may be shown it: no control codes, and nothing that could pass for the fence. */
export function defuse(text: string): string {
  if (!NOT_PLAIN.test(text) && !PLAIN_IMITATION.test(text)) return text;
  const visible = visibleText(text);

  // Wide, bold and circled letters read as plain ones. Other text keeps them, since folding also changes ½ and ².
  const folded = visible.normalize('NFKC');
  const mayImitate = folded.search(IMITATION) !== -1 || visible.search(IMITATION) !== -1;
  return mayImitate ? removeName(removeName(visible).normalize('NFKC')) : visible;
}

function removeName(text: string): string {
  return text.replace(IMITATION, '[name removed]');
}

export function fence(text: string): string {
  return `${FENCE_OPEN}\n${defuse(text)}\n${FENCE_CLOSE}`;
}

import type { Channel } from './channel.ts';

/** As much as fits in one message once escaped. It ends after a line if it can, else a word, and never in a character. */
export function firstPart(text: string, channel: Pick<Channel, 'maxLength' | 'escape'>): string {
  let [end, length] = [0, 0];
  for (const character of text) {
    length += channel.escape(character).length;
    if (length > channel.maxLength) break;
    end += character.length;
  }
  if (end === text.length) return text;

  const breaks = ['\n', ' '].map((mark) => text.lastIndexOf(mark, end - 1) + 1);
  return text.slice(0, breaks.find((at) => at > end / 2) ?? end);
}

import type { Channel } from './channel.ts';

/** Text as escaped messages that each fit. It cuts after a line if it can, else after a word, and never in a character. */
export function split(text: string, channel: Pick<Channel, 'maxLength' | 'escape'>): string[] {
  const parts: string[] = [];

  for (let start = 0; start < text.length; ) {
    let [end, length] = [start, 0];
    for (const character of text.slice(start, start + channel.maxLength + 1)) {
      length += channel.escape(character).length;
      if (length > channel.maxLength) break;
      end += character.length;
    }

    const fitting = text.slice(start, end);
    const breaks = ['\n', ' '].map((mark) => fitting.lastIndexOf(mark) + 1).filter((at) => at > fitting.length / 2);
    const part = end === text.length ? fitting : fitting.slice(0, breaks[0]);
    parts.push(part);
    start += part.length;
  }

  // Each is escaped by itself, since a cut changes what stands before its first character. Blank ones are refused.
  return parts.filter((part) => part.trim()).map((part) => channel.escape(part));
}

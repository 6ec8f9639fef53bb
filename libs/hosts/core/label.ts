import { basename } from 'node:path';

const MAX_LABEL_CHARS = 200;

/** What a person knows a conversation by: its project's folder, and its title if it has one. */
export function labelOf(folder: string, title?: string | null): string {
  const label = [basename(folder) || folder, title?.trim()].filter(Boolean).join(': ');
  const words = label.replace(/[\s\p{Cc}]+/gu, ' ');
  // The service redacts it, and could not know half of a token.
  const cut = words.length > MAX_LABEL_CHARS ? words.slice(0, MAX_LABEL_CHARS).replace(/ \S*$/, '') : words;
  return cut.toWellFormed();
}

const UNSEEN = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** The text as one word of a shell command, in quotes only if it needs them. */
export function shellWord(text: string): string {
  return /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The same for a person to copy into bash or zsh: on one line, and with no control code. */
export function typedWord(text: string): string {
  if (text.search(UNSEEN) === -1) return shellWord(text);

  const inHex = (char: string): string =>
    Array.from(new TextEncoder().encode(char), (byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('');
  return `$'${text.replace(/['\\]/g, '\\$&').replace(UNSEEN, inHex)}'`;
}

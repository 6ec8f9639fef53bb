import { markCut } from '../platform/text/cut.ts';
import { visibleText } from '../platform/text/escapes.ts';
import type { Redactor } from '../redaction/redactor.ts';

const MAX_LINE_BYTES = 600;
const READ_CHARS = 4_096;

/** Redacted and short. It is one line, so that a model's words cannot pass for a line of ours. */
export function plainLine(text: string, redactor: Redactor): string {
  // Redact before the cut, which could leave half a token that no pattern knows.
  const visible = visibleText(text.toWellFormed()).replace(/\p{Bidi_Control}/gu, '');
  const line = redactor.excerpt(visible, READ_CHARS, READ_CHARS).replace(/\s+/g, ' ').trim();
  return Buffer.byteLength(line) > MAX_LINE_BYTES ? markCut(line, MAX_LINE_BYTES) : line;
}

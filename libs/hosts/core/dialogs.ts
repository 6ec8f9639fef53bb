import { readCall } from '../../client/gate-rules.ts';
import type { Question } from './checks.ts';

const MAX_INPUT_CHARS = 2_000;

/** Much of what the user is shown quotes the model, and must not reach the terminal as control codes. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (code) => `\\u{${code.codePointAt(0)?.toString(16)}}`);
}

/** The title and the text of the dialog in which a gate asks. A command is never cut: its harm could be at its end. */
export function describeQuestion({ message, call: { name, input }, isFromSubAgent }: Question): [string, string] {
  const { commands } = readCall(name, input);
  const json = JSON.stringify(input) ?? '';
  const more = json.length - MAX_INPUT_CHARS;
  const shortened = more > 0 ? `${json.slice(0, MAX_INPUT_CHARS)}… and ${more} more characters` : json;

  return [
    printable(`Let ${isFromSubAgent ? 'a sub-agent' : 'the agent'} call ${name}?`),
    printable(`${commands.join('\n') || shortened}\n\n${message}`),
  ];
}

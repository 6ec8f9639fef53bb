// Splits a shell script into its simple commands. It runs nothing and refuses nothing: a script with a quote left open still
// gives the commands before it. Libraries that only split words know no newlines or here-documents, which agents use all day.

const MAX_NESTING = 32;

const BLANK = /[ \t\r]+|\\\n|#[^\n]*/y;
const REDIRECT = /(?:\d{0,2}|&)(<<<|<<-?|>>|>\||[<>]&?)(?!\()[ \t]*/y;
const SEPARATOR = /\|\||\|&?|[;&\n]/y;
const SUBSTITUTION = /[$<>]\(/y;
const PLAIN = /[^ \t\r\n;&|()<>'"`$\\]+|\$(?!')/y;
const SINGLE_QUOTED = /'([^']*)'?/y;
// Here a backslash keeps the quote open.
const DOLLAR_QUOTED = /\$'([^'\\]*(?:\\.[^'\\]*)*)'?/sy;
const ESCAPED = /\\(.?)/sy;
const IN_DOUBLE_QUOTES = /\\([$`"\\\n])|[^"`$\\]+|[$\\]/y;
const BACKTICKS = /`([^`]*)`?/y;
const LINE = /([^\n]*)\n?/y;

export interface ShellCommand {
  /** As it is written, with its redirections. */
  source: string;
  /** Without their quotes. Variables stay as written, and a substitution is `$(its program)`. */
  words: string[];
  /** The files that it is redirected from and to. */
  inputs: string[];
  outputs: string[];
  /** Its here-document or here-string. */
  stdin?: string;
  pipedFrom?: ShellCommand;
}

/** A list within the list runs in a subshell. */
export type Script = (ShellCommand | Script)[];

export function splitCommands(text: string): Script {
  return new Scanner(text).script(0);
}

class Scanner {
  readonly #text: string;
  #at = 0;
  #awaitedDocuments: { command: ShellCommand; delimiter: string }[] = [];

  constructor(text: string) {
    this.#text = text;
  }

  /** Reads to the end, or to the parenthesis that closes this subshell. */
  script(depth: number): Script {
    const script: Script = [];
    let command: ShellCommand = { source: '', words: [], inputs: [], outputs: [] };
    let start = 0;

    const end = (isPiped = false): void => {
      if (command.words.length + command.outputs.length + command.inputs.length === 0) {
        command.source = '';
        return;
      }
      script.push(command);
      command = { source: '', words: [], inputs: [], outputs: [], pipedFrom: isPiped ? command : undefined };
    };

    while (this.#at < this.#text.length) {
      if (this.#take(BLANK)) continue;

      if (command.source === '') start = this.#at;
      const redirect = this.#take(REDIRECT)?.[1];
      const separator = redirect ? undefined : this.#take(SEPARATOR)?.[0];
      if (redirect) {
        this.#redirect(command, redirect, this.#word(script, depth));
        command.source = this.#text.slice(start, this.#at);
      } else if (separator) {
        end(separator === '|' || separator === '|&');
        if (separator === '\n') this.#readDocuments();
      } else if (this.#skip('(')) {
        end();
        if (depth < MAX_NESTING) script.push(this.script(depth + 1));
      } else if (this.#skip(')')) {
        end();
        if (depth > 0) break;
      } else {
        command.words.push(this.#word(script, depth));
        command.source = this.#text.slice(start, this.#at);
      }
    }
    end();
    return script;
  }

  #redirect(command: ShellCommand, operator: string, target: string): void {
    if (operator === '<<<') command.stdin = target;
    else if (operator.startsWith('<<')) this.#awaitedDocuments.push({ command, delimiter: target });
    else if (operator === '<') command.inputs.push(target);
    else if (!operator.endsWith('&') || !/^[\d-]*$/.test(target)) command.outputs.push(target);
  }

  #readDocuments(): void {
    for (const { command, delimiter } of this.#awaitedDocuments.splice(0)) {
      const lines: string[] = [];
      while (this.#at < this.#text.length) {
        const line = this.#take(LINE)?.[1] ?? '';
        if (line.trim() === delimiter) break;
        lines.push(line);
      }
      command.stdin = lines.join('\n');
    }
  }

  /** The commands of its substitutions are added to the script. */
  #word(script: Script, depth: number): string {
    let word = '';
    let isQuoted = false;

    for (;;) {
      if (this.#skip('"')) {
        isQuoted = !isQuoted;
        continue;
      }
      const part = this.#substitution(script, depth, isQuoted) ?? (isQuoted ? this.#quotedPart() : this.#barePart());
      if (part === undefined) return word;
      word += part;
    }
  }

  #quotedPart(): string | undefined {
    const match = this.#take(IN_DOUBLE_QUOTES);
    return match?.[1]?.replace('\n', '') ?? match?.[0];
  }

  #barePart(): string | undefined {
    const quoted = this.#take(SINGLE_QUOTED) ?? this.#take(DOLLAR_QUOTED);
    return quoted?.[1] ?? this.#take(ESCAPED)?.[1]?.replace('\n', '') ?? this.#take(PLAIN)?.[0];
  }

  #substitution(script: Script, depth: number, isQuoted: boolean): string | undefined {
    const inBackticks = this.#take(BACKTICKS)?.[1];
    const mayOpen = !isQuoted || this.#text[this.#at] === '$';
    if (inBackticks === undefined && !(mayOpen && this.#take(SUBSTITUTION))) return undefined;
    if (depth >= MAX_NESTING) return '$()';

    const inner = inBackticks === undefined ? this.script(depth + 1) : new Scanner(inBackticks).script(depth + 1);
    script.push(inner);
    const [first] = inner;
    return `$(${first && 'words' in first ? (first.words[0] ?? '') : ''})`;
  }

  #skip(character: string): boolean {
    const isThere = this.#text[this.#at] === character;
    if (isThere) this.#at++;
    return isThere;
  }

  #take(token: RegExp): RegExpExecArray | undefined {
    token.lastIndex = this.#at;
    const match = token.exec(this.#text) ?? undefined;
    if (match) this.#at = token.lastIndex;
    return match;
  }
}

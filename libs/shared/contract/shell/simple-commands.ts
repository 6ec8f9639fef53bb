// What a script runs, and on which files, as far as its text shows. It follows `cd` and the variables that the script sets.

import { homedir, tmpdir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { type NamedFile, namedFile, patchedFiles } from '../named-files.ts';
import { operandsOf, writtenBy } from './operands.ts';
import { type Script, type ShellCommand, splitCommands } from './split-commands.ts';
import { ASSIGNMENT, scriptIn, unwrap } from './unwrap.ts';

const VARIABLE = /\$(?:(\w+)|\{(\w+)(?::?[-?][^{}]*)?\}|(\(\w+\)))/g;
const MAX_SHELLS = 4;
// `A=$A$A`, repeated, would fill the memory.
const MAX_VALUE_CHARS = 1_024;
const MAX_VARIABLES = 64;
const UNKNOWN = '$?';

export interface SimpleCommand {
  /** Its words with one space between them: as written, and then without each wrapper, such as `sudo`. */
  forms: string[];
  /** The same, word by word. */
  words: string[][];
  /** The files that it names, and those of them that it writes. */
  files: NamedFile[];
  written: NamedFile[];
}

interface Shell {
  workspace: string | undefined;
  cwd: string;
  previousCwd: string;
  variables: Map<string, string>;
  depth: number;
}

export function simpleCommandsOf(text: string, workspace: string | undefined, folder = '.'): SimpleCommand[] {
  const variables = new Map([
    ['HOME', homedir()],
    ['TMPDIR', tmpdir()],
    ['(mktemp)', join(tmpdir(), 'tmp.XXXXXX')],
  ]);
  const shell = { workspace, cwd: workspace ?? '.', previousCwd: UNKNOWN, variables, depth: 0 };
  return follow(splitCommands(text), { ...shell, cwd: locate(folder, shell) });
}

/** A word as a shell would need it written. */
export function quoteWord(word: string): string {
  return /^$|[\s'"`;&|()<>#\\]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : word;
}

/** What the script changes stays within it, as in a subshell. */
function follow(script: Script, outer: Shell): SimpleCommand[] {
  const shell = { ...outer, variables: new Map(outer.variables) };
  return script.flatMap((item) => (Array.isArray(item) ? follow(item, shell) : read(item, shell)));
}

function read(command: ShellCommand, shell: Shell): SimpleCommand[] {
  const forms = unwrap(command.words);
  const words = forms.at(-1) ?? [];
  const source = unwrap(command.pipedFrom?.words ?? []).at(-1) ?? [];
  const echoed = /^(?:echo|printf)$/.test(source[0] ?? '') ? source.slice(1).join(' ') : undefined;
  const stdin = command.stdin ?? command.pipedFrom?.stdin ?? echoed;

  // `xargs` adds what the command before it has listed.
  const listed = forms.some(([program]) => program === 'xargs') ? (echoed?.split(' ') ?? operandsOf(source)) : [];
  const written = [...writtenBy([...words, ...listed]), ...command.outputs, ...patchedFiles(stdin ?? '')];
  const named = [...operandsOf(words), ...listed, ...command.inputs, ...command.outputs];
  const filesOf = (paths: string[]): NamedFile[] =>
    paths.filter((path) => path !== '/dev/null').map((path) => namedFile(locate(path, shell), shell.workspace));

  const input = stdin === undefined ? [] : ['<<<', stdin];
  const simple = {
    forms: forms.map((form) => [...form, ...input].map(shown).join(' ')),
    words: forms,
    files: filesOf(named),
    written: filesOf(written),
  };

  const inner = shell.depth < MAX_SHELLS ? scriptIn(words, stdin) : undefined;
  if (inner !== undefined) return [simple, ...follow(splitCommands(inner), { ...shell, depth: shell.depth + 1 })];

  change(shell, words);
  return [simple];
}

function shown(word: string): string {
  return /\s/.test(word) ? `'${word.replace(/\s+/g, ' ')}'` : word;
}

function change(shell: Shell, words: string[]): void {
  const [program = '', ...args] = words;
  const set = (name: string, value: string): void => {
    if (shell.variables.size < MAX_VARIABLES || shell.variables.has(name)) shell.variables.set(name, bounded(value));
  };

  if (program === 'cd' || program === 'pushd' || program === 'popd') {
    const target = program === 'popd' ? '-' : (args.find((arg) => !/^-./.test(arg)) ?? '~');
    [shell.previousCwd, shell.cwd] = [shell.cwd, target === '-' ? shell.previousCwd : bounded(locate(target, shell))];
  } else if (program === 'for') {
    // One value stands for them all, so it must be the one that reaches farthest.
    const values = args.slice(2).map((value) => expand(value, shell));
    const farthest = values.find((value) => namedFile(locate(value, shell), shell.workspace).isOutside);
    set(args[0] ?? '', farthest ?? values[0] ?? UNKNOWN);
  } else if (ASSIGNMENT.test(program) || /^(?:export|local|declare|readonly)$/.test(program)) {
    for (const [, name, value = ''] of words.map((word) => ASSIGNMENT.exec(word) ?? [])) {
      if (name) set(name, expand(value, shell));
    }
  }
}

function bounded(value: string): string {
  return value.length > MAX_VALUE_CHARS ? UNKNOWN : value;
}

/** A variable that is not known stays as written. */
function expand(word: string, { variables, cwd }: Shell): string {
  if (word.length > MAX_VALUE_CHARS) return word;

  return word.replace(/^~(?=\/|$)/, '$HOME').replace(VARIABLE, (written, bare, braced, substituted) => {
    const name: string = bare ?? braced ?? substituted;
    return name === 'PWD' || name === '(pwd)' ? cwd : (variables.get(name) ?? written);
  });
}

function locate(word: string, shell: Shell): string {
  const path = expand(word, shell);
  if (isAbsolute(path) || /^[$~]/.test(path)) return path;

  // `join` would let a ".." cancel the part that is not known.
  return /^[$~]/.test(shell.cwd) ? `${shell.cwd}/${path}` : join(shell.cwd, path);
}

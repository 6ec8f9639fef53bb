import { ALL_SOURCES, isInline, type Launch, listsBash, rulesIn } from './launch.ts';

// `ps` on macOS joins the arguments with spaces. So a value has no sure end, and a flag may be words of a prompt.
// Whatever looks like a flag may therefore add a rule here, and can never take one away.

const FLAG = /^(--$|--[a-zA-Z][\w-]*(=|$)|-[a-zA-Z]$)/;
// What `ps` shows in place of a control character or a byte outside ASCII.
const ESCAPED = /M[-^]|\^[@-_]|\\[0-3][0-7]{2}|\?/;
const MAX_PATH_CHARS = 1_024;

export interface Hints {
  /** Claude Code says that it runs in a terminal, so `-p` is no flag. */
  isInteractive: boolean;
  isFile(path: string): boolean;
}

interface Use {
  /** Every word from the start of the flag's value to the end of the line. */
  words: string[];
  /** In `--flag=value`, the value is one argument. */
  hasEquals: boolean;
}

/** Reads a command line whose arguments are joined by spaces, in the strictest way that fits it. */
export function readJoinedLaunch(line: string, { isInteractive, isFile }: Hints): Launch {
  const words = line.split(' ');
  const uses = (...flags: string[]): Use[] => usesOf(flags, words);
  const has = (flag: RegExp): boolean => words.some((word) => flag.test(word));

  const isRestricted = has(/^--restricted$/);
  const isStreaming = ['--input-format', '--output-format'].every((flag) =>
    uses(flag).some((use) => use.words[0] === 'stream-json'),
  );
  const bashListings = uses('--tools').map((use) => listsBash(use.hasEquals ? use.words.slice(0, 1) : listOf(use)));
  const disallowed = uses('--disallowedTools', '--disallowed-tools').flatMap((use) => rulesIn(listOf(use)));
  const settings = uses('--managed-settings', '--settings').map((use) => valuesOf(use, isFile));
  const agents = uses('--agents').map((use) => valuesOf(use, isFile));

  const doubts = [
    line.trim() === '' && 'ps did not show them',
    settings.some((values) => values.length === 0) && 'what follows --settings is neither JSON nor a file',
    agents.some((values) => values.length === 0) && 'what follows --agents is neither JSON nor a file',
    [...disallowed, ...settings.flat().filter(isInline)].some((text) => ESCAPED.test(text)) &&
      'ps may have changed a character in a rule',
    isRestricted && '--tools may be words of a prompt',
  ];
  const doubt = doubts.find(Boolean);

  return {
    isOneShot: has(/^(--print|-c?pc?)$/) && !isInteractive && !isStreaming,
    canAsk:
      isInteractive ||
      (has(/^--permission-prompt-tool(=|$)/) && uses('--permission-prompts').every((use) => use.words[0] !== 'none')),
    isRestricted,
    trustsProject:
      !isRestricted && uses('--setting-sources').every((use) => rulesIn(use.words.slice(0, 1)).includes('project')),
    hasMadeWorktree: has(/^(--worktree(=|$)|-[cp]*w)/),
    listsBash: bashListings.includes(false) ? false : bashListings.find(Boolean),
    disallowed,
    sources: ALL_SOURCES,
    settings: settings.flat(),
    agents: agents.flat(),
    hasManagedSettings: uses('--managed-settings').length > 0,
    // Only a sandbox needs these, and a watch can have none on macOS.
    addedFolders: [],
    codePaths: [],
    doubt: doubt ? `Claude Code's flags cannot be read for sure: ${doubt}.` : undefined,
  };
}

function usesOf(flags: string[], words: string[]): Use[] {
  return words.flatMap((word, at) => {
    const [name = '', ...value] = word.split('=');
    if (!flags.includes(name)) return [];

    const hasEquals = value.length > 0;
    return { words: [...(hasEquals ? [value.join('=')] : []), ...words.slice(at + 1)], hasEquals };
  });
}

/** Up to the next flag that is not inside a rule's brackets, as `--force` is in `Bash(git push --force *)`. */
function listOf({ words }: Use): string[] {
  let depth = 0;
  const end = words.findIndex((word, at) => {
    if (at > 0 && depth <= 0 && FLAG.test(word)) return true;
    depth += word.split('(').length - word.split(')').length;
    return false;
  });
  return end === -1 ? words : words.slice(0, end);
}

/** The JSON object that the words start with, or else each file whose path they start with. */
function valuesOf({ words }: Use, isFile: Hints['isFile']): string[] {
  const isJson = isInline(words.join(' '));
  const files: string[] = [];

  let text: string | undefined;
  for (const word of words) {
    text = text === undefined ? word : `${text} ${word}`;
    if (isJson) {
      if (word.endsWith('}') && parses(text)) return [text];
    } else if (text.length <= MAX_PATH_CHARS && isFile(text)) files.push(text);
  }
  return files;
}

function parses(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

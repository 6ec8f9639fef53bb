// opencode's bash tool takes a script apart, and has its rules judge each command and each folder outside the project.
// This makes the same requests for a watch. Where it differs it lists more, and each pattern must be allowed.

import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { type Script, type ShellCommand, splitCommands } from '../../client/shell-commands.ts';
import type { PermissionRequest, PluginInput } from './opencode-api.ts';

const KEYWORDS = /^(?:(?:if|then|elif|else|while|until|do|!|\{|function\s+\S+)(?:\s+|$))+/;
const NO_COMMAND = /^(?:$|(?:fi|done|esac|\}|\[\[?|for|select|case)(?:[\s<>]|$))/;
const ASSIGNMENT = /^[A-Za-z_]\w*=/;
const CHANGES_FOLDER = /^(?:cd|chdir|pushd|popd)$/;
const NAMES_FILES = /^(?:cd|chdir|pushd|popd|rm|cp|mv|mkdir|touch|chmod|chown|cat)$/;

type Project = Pick<PluginInput, 'directory' | 'worktree'>;

export function shellRequests(script: string, workdir: string | undefined, project: Project): PermissionRequest[] {
  const cwd = resolve(project.directory, workdir ?? '');
  const commands = commandsIn(splitCommands(script));

  const paths = commands.flatMap(({ words }) => pathsIn(words)).map((path) => resolve(cwd, path));
  const outside = (path: string): boolean => !isInProject(path, project);
  const directories = [...new Set([...paths.filter(outside).map(folderOf), ...[cwd].filter(outside)])];
  const folders = directories.map((folder) => join(folder, '*'));

  // As it is written, which is what opencode matches, and also without its quotes and redirections.
  const judged = commands.filter(({ words }) => !CHANGES_FOLDER.test(words[0] ?? ''));
  const patterns = [...new Set(judged.flatMap(({ source, words }) => [source, words.join(' ')]))];

  const metadata = { command: script };
  return [
    { permission: 'external_directory', patterns: folders, always: folders, metadata: { ...metadata, directories } },
    // In a rule, a command's own wildcard would allow others too.
    { permission: 'bash', patterns, always: patterns.filter((pattern) => !/[*?]/.test(pattern)), metadata },
  ].filter((request) => request.patterns.length > 0);
}

function commandsIn(script: Script): Pick<ShellCommand, 'source' | 'words'>[] {
  return script.flatMap((item) => {
    if (Array.isArray(item)) return commandsIn(item);

    // A here-document runs its substitutions, as text in double quotes does.
    const inDocument = splitCommands(`"${(item.stdin ?? '').replaceAll('"', ' ')}"`).filter((one) =>
      Array.isArray(one),
    );
    const source = item.source.replace(KEYWORDS, '');
    const words = item.words.slice(KEYWORDS.exec(item.source)?.[0].trim().split(/\s+/).length);
    const isCommand = !NO_COMMAND.test(source) && words.some((word) => !ASSIGNMENT.test(word));
    return [...(isCommand ? [{ source, words }] : []), ...commandsIn(inDocument)];
  });
}

/** As far as the first wildcard. One that holds a variable is not known. */
function pathsIn(words: string[]): string[] {
  const [program = '', ...args] = words.slice(words.findIndex((word) => !ASSIGNMENT.test(word)));
  if (!NAMES_FILES.test(program)) return [];

  return args
    .filter((arg) => !arg.startsWith('-'))
    .map((arg) => arg.replace(/^~(?=\/|$)/, () => homedir()).replace(/[*?[].*/s, ''))
    .filter((path) => path !== '' && !path.includes('$'));
}

function isInProject(path: string, { directory, worktree }: Project): boolean {
  const roots = worktree === '/' ? [directory] : [directory, worktree];
  return roots.some((root) => !/^\.\.(?:\/|$)/.test(relative(root, path)));
}

function folderOf(path: string): string {
  try {
    return statSync(path).isDirectory() ? path : dirname(path);
  } catch {
    return dirname(path);
  }
}

import { Command } from 'commander';

/** What matters here of the flags that Claude Code was started with. */
export interface Launch {
  /** `claude -p "…"` exits after one turn, and would wait for the waiter first. */
  isOneShot: boolean;
  /** Whether a hook's `ask` reaches anyone. If not, Claude Code denies the call. */
  canAsk: boolean;
  isRestricted: boolean;
  /** Whether Claude Code runs the hooks of the folder that it is in. */
  trustsProject: boolean;
  /** Claude Code has moved to a new worktree, and takes its settings from the folder that it was started in. */
  hasMadeWorktree: boolean;
  /** Whether `--tools` leaves Bash in. Undefined for the default set. */
  listsBash: boolean | undefined;
  disallowed: string[];
  /** The settings sources in use: any of user, project and local. */
  sources: string[];
  /** JSON, or the path of a file. */
  settings: string[];
  /** JSON, or the path of a file. */
  agents: string[];
  hasManagedSettings: boolean;
  /** The values of `--add-dir`. */
  addedFolders: string[];
  /** What flags name as plugins, MCP servers or agents. Claude Code's sandbox protects those that are paths. */
  codePaths: string[];
  /** Why the flags may hold a rule that is missing here. */
  doubt?: string;
}

export const ALL_SOURCES = ['user', 'project', 'local'];

// Each takes any text. Unless the parser knows that, a value such as "--" hides the flags after it.
const FLAGS_WITH_TEXT = ['--system-prompt', '--append-system-prompt', '-n, --name', '--agent', '--model'];

/** Reads an exact list of arguments. */
export function readLaunch(args: string[]): Launch {
  const gather = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  const parser = new Command()
    .option('-p, --print')
    .option('-c, --continue')
    .option('-w, --worktree [name]')
    .option('--input-format [format]')
    .option('--permission-prompt-tool [tool]')
    .option('--permission-prompts [target]')
    .option('--restricted')
    .option('--tools [tools...]', '', gather)
    .option('--disallowedTools, --disallowed-tools [tools...]', '', gather)
    .option('--setting-sources [sources]')
    .option('--settings <settings>', '', gather)
    .option('--managed-settings <settings>', '', gather)
    .option('--add-dir [folders...]', '', gather)
    .option('--plugin-dir <folder>', '', gather)
    .option('--mcp-config [configs...]', '', gather)
    .option('--agents <agents>', '', gather);
  for (const flag of FLAGS_WITH_TEXT) parser.option(`${flag} <text>`);
  // The parser exits if the last argument is a flag that lacks its value.
  parser.parseOptions([...args, '--']);

  const flags = parser.opts();
  const list = (values: unknown): string[] => (Array.isArray(values) ? values : []);
  const isRestricted = flags.restricted === true;
  const sources = flags.settingSources === undefined ? ALL_SOURCES : rulesIn([String(flags.settingSources)]);
  const isHeadless = flags.print === true || flags.inputFormat === 'stream-json';
  return {
    isOneShot: flags.print === true && flags.inputFormat !== 'stream-json',
    canAsk: !isHeadless || (flags.permissionPromptTool !== undefined && flags.permissionPrompts !== 'none'),
    isRestricted,
    trustsProject: sources.includes('project') && !isRestricted,
    hasMadeWorktree: flags.worktree !== undefined,
    listsBash: flags.tools === undefined ? undefined : listsBash(list(flags.tools)),
    disallowed: rulesIn(list(flags.disallowedTools)),
    sources,
    settings: [...list(flags.managedSettings), ...list(flags.settings)],
    agents: list(flags.agents),
    hasManagedSettings: flags.managedSettings !== undefined,
    addedFolders: list(flags.addDir),
    codePaths: [flags.pluginDir, flags.mcpConfig, flags.agents].flatMap(list).filter((given) => !isInline(given)),
  };
}

/** Undefined for the default set. Among other names, "default" stands for nothing. */
export function listsBash(values: string[]): boolean | undefined {
  const tools = rulesIn(values);
  return tools.join() === 'default' ? undefined : tools.includes('Bash') && !tools.includes('!Bash');
}

/** Splits lists of rules at commas and spaces, except inside brackets. */
export function rulesIn(values: string[]): string[] {
  return values.join(' ').match(/[^\s,(]+(\([^)]*\))?/g) ?? [];
}

/** Whether a flag's value is JSON, rather than the path of a file. */
export function isInline(given: string): boolean {
  return given.trimStart().startsWith('{');
}

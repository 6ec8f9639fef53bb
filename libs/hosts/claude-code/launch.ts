import { Command } from 'commander';

/** What matters here of the flags that Claude Code was started with. */
export interface Launch {
  /** `claude -p "…"` exits after one turn, and would wait for the waiter first. */
  isOneShot: boolean;
  isRestricted: boolean;
  /** Undefined for all. */
  tools: string[] | undefined;
  disallowed: string[];
  /** Of user, project and local. */
  sources: string[];
  /** JSON, or the path of a file. */
  settings: string[];
}

export function readLaunch(args: string[]): Launch {
  const gather = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  const parser = new Command()
    .option('-p, --print')
    .option('-c, --continue')
    .option('--input-format [format]')
    .option('--restricted')
    .option('--tools [tools...]', '', gather)
    .option('--disallowedTools, --disallowed-tools [tools...]', '', gather)
    .option('--setting-sources [sources]')
    .option('--settings [settings]', '', gather)
    .option('--managed-settings [settings]', '', gather);
  parser.parseOptions(args);

  const flags = parser.opts();
  const list = (values: unknown): string[] => (Array.isArray(values) ? values : []);
  const tools = flags.tools && rulesIn(list(flags.tools));
  return {
    isOneShot: flags.print === true && flags.inputFormat !== 'stream-json',
    isRestricted: flags.restricted === true,
    tools: tools?.includes('default') ? undefined : tools,
    disallowed: rulesIn(list(flags.disallowedTools)),
    sources: rulesIn([String(flags.settingSources ?? 'user,project,local')]),
    settings: [...list(flags.managedSettings), ...list(flags.settings)],
  };
}

/** Commas and spaces part them, except in brackets. */
function rulesIn(values: string[]): string[] {
  return values.join(' ').match(/[^\s,(]+(\([^)]*\))?/g) ?? [];
}

import type { Launch } from './launch.ts';
import { TOOL_PREFIX } from './plugin.ts';
import type { Settings } from './settings.ts';

// Claude Code applies its rules for Bash to Bash alone. These apply them to watches, and err toward the stricter: a
// rule holds wherever in a command its words stand. Nothing here ever allows a call.

export interface Rules {
  launch: Launch;
  settings: Settings[];
  env: Record<string, string | undefined>;
}

export interface Verdict {
  decision: 'deny' | 'ask';
  reason: string;
}

export type CommandTool = 'Monitor' | 'MonitorInput';

/** Why there can be no watches, if there cannot. */
export function reasonToWithhold(rules: Rules): string | undefined {
  const { launch, settings, env } = rules;
  const denied = ruleList(rules, 'deny');

  const isListed = launch.listsBash ?? !launch.isRestricted;
  if (!isListed || denied.some((rule) => deniesTool(rule, 'Bash'))) return 'Bash is turned off';
  if (['Monitor', 'MonitorStop'].some((name) => denied.some((rule) => deniesTool(rule, TOOL_PREFIX + name)))) {
    return 'Monitor or MonitorStop is denied';
  }
  if ([env, ...settings.map((layer) => layer.env)].some((variables) => variables?.CLAUDE_CODE_SHELL_PREFIX)) {
    return 'Bash runs under CLAUDE_CODE_SHELL_PREFIX, and a watch would not';
  }
  return undefined;
}

/** Undefined leaves the call to Claude Code's own permission flow. */
export function judge(command: string, rules: Rules, tool: CommandTool = 'Monitor'): Verdict | undefined {
  const words = wordsOf(command);
  const denied = ruleList(rules, 'deny');

  const denial = denied.find((rule) => coversCommand(rule, words));
  if (denial) return { decision: 'deny', reason: `The rule ${denial} denies this command, in a watch too.` };

  const doubt = [...denied, ...ruleList(rules, 'ask')].find(
    (rule) => coversCommand(rule, words) || namesPath(rule, words),
  );
  if (doubt) return { decision: 'ask', reason: `The rule ${doubt} may cover this command.` };

  const matchers = rules.settings.flatMap(({ hooks }) => hooks?.PreToolUse ?? []).map(({ matcher }) => matcher ?? '');
  const isUnchecked = matchers.some((matcher) => selects(matcher, 'Bash') && !selects(matcher, TOOL_PREFIX + tool));
  return isUnchecked
    ? { decision: 'ask', reason: 'A hook of yours checks Bash, and has not seen this command.' }
    : undefined;
}

function ruleList({ launch, settings }: Rules, kind: 'deny' | 'ask'): string[] {
  return [
    ...(kind === 'deny' ? launch.disallowed : []),
    ...settings.flatMap(({ permissions }) => permissions?.[kind] ?? []),
  ];
}

export function parseRule(rule: string): { tool: string; content: string } {
  const [, tool = '', content = ''] = /^([^(]*)(?:\((.*)\))?/s.exec(rule.trim()) ?? [];
  return { tool, content };
}

function deniesTool(rule: string, name: string): boolean {
  const { tool, content } = parseRule(rule);
  return /^:?\**$/.test(content) && holdsInOrder(`^${name}$`, `^${tool}$`.split('*'));
}

function coversCommand(rule: string, words: string): boolean {
  const { tool, content } = parseRule(rule);
  if (tool !== 'Bash') return false;

  const pieces = wordsOf(content.replace(/:\*$/, ' *')).replace(/ \* $/, ' ').split('*');
  return holdsInOrder(words, pieces);
}

/** Rules for files also bind the commands in Bash that name them. */
function namesPath(rule: string, words: string): boolean {
  const { tool, content } = parseRule(rule);
  if (!['Read', 'Edit', 'Write'].includes(tool)) return false;

  const pieces = content.split(/[*?/]/).filter((piece) => !/^(\.{0,2}|~)$/.test(piece));
  // The folders above it may go unnamed.
  return pieces.length > 0 && holdsInOrder(words, pieces.slice(-1));
}

/** Without quotes, and with one space around each word, wherever the shell would part them. */
function wordsOf(text: string): string {
  return ` ${text.replace(/\\\n|["'\\]/g, '')} `.replace(/[\s;&|()`<>]+/g, ' ');
}

function holdsInOrder(text: string, pieces: string[]): boolean {
  let from = 0;
  for (const piece of pieces) {
    const at = text.indexOf(piece, from);
    if (at === -1) return false;
    from = at + piece.length;
  }
  return true;
}

/** A matcher of names alone is a list. Any other is a regular expression. */
function selects(matcher: string, name: string): boolean {
  if (matcher === '' || matcher === '*') return true;
  if (/^[\w|, -]+$/.test(matcher)) return matcher.split(/[|, ]/).includes(name);

  try {
    return new RegExp(matcher).test(name);
  } catch {
    // Claude Code runs no hook for it either.
    return false;
  }
}

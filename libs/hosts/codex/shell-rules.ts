// Codex applies its rules for commands to its shell alone. These apply them to watches, and err toward the stricter: a
// rule holds for every command of a script, with or without a wrapper such as `sudo`. Nothing here ever allows a call.

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { readCall } from '../../client/gate-rules.ts';
import { hookSelects } from '../core/hook-matcher.ts';
import type { ShellSettings } from './shell-settings.ts';

// Codex checks one command in each run.
const MAX_COMMANDS = 100;
const CHECK_TIMEOUT_MS = 10_000;
const FORCE_FLAG = /^(?:--force|-[a-zA-Z]*f[a-zA-Z]*)$/;

export interface Objection {
  decision: 'deny' | 'ask';
  reason: string;
}

interface Evaluation {
  decision?: 'allow' | 'prompt' | 'forbidden';
  matchedRules: { prefixRuleMatch?: { matchedPrefix: string[]; decision: string; justification?: string } }[];
}

export interface CommandCall {
  /** As hooks name it. */
  tool: string;
  command: string;
  /** The path of Codex's own program. */
  codex: string;
}

/** Undefined leaves the call to Codex's own approval of it. Throws if the rules cannot be read. */
export async function objectionTo(call: CommandCall, settings: ShellSettings): Promise<Objection | undefined> {
  if (!settings.hasShell) return { decision: 'deny', reason: "Watches are off, since Codex's shell is." };

  const commands = readCall('Bash', { command: call.command }).simpleCommands.flatMap(({ words }) => words);
  if (settings.ruleFiles.length > 0 && commands.length > MAX_COMMANDS) {
    const reason = `Codex's rules can be checked for ${MAX_COMMANDS} commands at most. Put these in a script.`;
    return { decision: 'deny', reason };
  }

  let doubt: string | undefined;
  for (const words of commands.filter(({ length }) => length > 0)) {
    const { decision, matchedRules } = await evaluate(call.codex, settings.ruleFiles, words);
    const { matchedPrefix = [], justification = '' } =
      matchedRules.find(({ prefixRuleMatch }) => prefixRuleMatch?.decision === decision)?.prefixRuleMatch ?? {};
    const rule = `Codex's rule for "${matchedPrefix.join(' ')}"`;

    if (decision === 'forbidden') {
      return { decision: 'deny', reason: `${rule} forbids this command, in a watch too. ${justification}`.trim() };
    }
    if (decision === 'prompt') doubt ??= `${rule} asks for an approval. ${justification}`.trim();
    if (!decision && words[0] === 'rm' && words.some((word) => FORCE_FLAG.test(word))) {
      doubt ??= 'Codex asks before a forced removal.';
    }
  }

  const reason = doubt ?? doubtOf(settings, call.tool);
  return reason ? { decision: 'ask', reason } : undefined;
}

async function evaluate(codex: string, ruleFiles: string[], words: string[]): Promise<Evaluation> {
  if (ruleFiles.length === 0) return { matchedRules: [] };

  const args = ['execpolicy', 'check', ...ruleFiles.flatMap((file) => ['--rules', file]), '--', ...words];
  try {
    return JSON.parse((await promisify(execFile)(codex, args, { timeout: CHECK_TIMEOUT_MS })).stdout);
  } catch (cause) {
    const { stderr = '' } = cause as { stderr?: string };
    throw new Error(`Codex's rules cannot be read. ${/^Error: (.*)$/m.exec(stderr)?.[1] ?? ''}`.trim(), { cause });
  }
}

function doubtOf({ asksAlways, isManaged, hooks }: ShellSettings, tool: string): string | undefined {
  if (asksAlways) return 'Codex asks before each command, since its approval policy is "untrusted".';
  if (isManaged) return 'Your organization sets requirements for Codex, whose rules Wakeful cannot read.';

  const isUnchecked = hooks.some(
    ({ eventName, enabled, matcher }) =>
      eventName === 'preToolUse' && enabled && hookSelects(matcher ?? '', 'Bash') && !hookSelects(matcher ?? '', tool),
  );
  return isUnchecked ? 'A hook of yours checks Bash, and has not seen this command.' : undefined;
}

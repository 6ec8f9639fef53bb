/** Whether a hook of Claude Code or Codex runs for a tool. A matcher of names alone is a list, and any other a pattern. */
export function hookSelects(matcher: string, tool: string): boolean {
  if (matcher === '' || matcher === '*') return true;
  if (/^[\w|, -]+$/.test(matcher)) return matcher.split(/[|, ]/).includes(tool);

  try {
    return new RegExp(matcher).test(tool);
  } catch {
    // The host runs no hook for it either.
    return false;
  }
}

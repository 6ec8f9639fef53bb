// The commands that a person is given, in notifications and in history.

import { typedWord } from '../platform/text/shell-word.ts';

/** By channel, what comes before the host's own id of a session. */
const RESUMING: Record<string, string> = {
  'claude-code': 'claude --resume',
  codex: 'codex resume',
  opencode: 'opencode --session',
  pi: 'pi --session',
};

/** Such as `wakeful release shop-7`. An id is never taken for a flag. */
export function commandFor(verb: 'release' | 'outcome', id: string): string {
  return `wakeful ${verb} ${id.startsWith('-') ? '-- ' : ''}${typedWord(id)}`;
}

/** Undefined for a conversation that is not of one of the adapters. */
export function resumeCommand({
  id,
  channel,
  workspace,
}: {
  id: string;
  channel: string;
  workspace?: string;
}): string | undefined {
  const session = id.slice(channel.length + 1);
  if (!Object.hasOwn(RESUMING, channel) || !id.startsWith(`${channel}-`) || session.startsWith('-')) return undefined;
  return `${workspace ? `cd ${typedWord(workspace)} && ` : ''}${RESUMING[channel]} ${typedWord(session)}`;
}

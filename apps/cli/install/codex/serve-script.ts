import { shellWord } from '../../../../libs/shared/platform/text/shell-word.ts';
import { type Target, WRITTEN_BY } from '../host.ts';
import { launcherCommand } from '../launcher.ts';

export const SERVE_SCRIPT = 'serve.sh';

/**
 * Runs the plugin's server. Codex starts no session without it, and shows nothing of its stderr. So where Wakeful is
 * lost, this answers every request with an error that says what to do.
 */
export function serveScript(target: Target, pluginId: string, config: string): string {
  const wakeful = launcherCommand(target.folder).map(shellWord).join(' ');
  const message =
    'Wakeful or its Node has been moved or removed, so nothing would guard this session. ' +
    `Install it and run "${target.installCommand}". To go on without it, turn off the plugin ${pluginId} in ${config}.`;

  return `# ${WRITTEN_BY}.
${wakeful} --find >/dev/null 2>&1 </dev/null && exec ${wakeful} codex serve

while read -r request; do
  id=\${request#*'"id":'}
  [ "$id" = "$request" ] ||
    printf '{"jsonrpc":"2.0","id":%s,"error":%s}\\n' "\${id%%,*}" ${shellWord(JSON.stringify({ code: -32603, message }))}
done
`;
}

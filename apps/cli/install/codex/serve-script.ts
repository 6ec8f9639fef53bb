import { shellWord } from '../../../../libs/shared/platform/text/shell-word.ts';
import { type Target, WRITTEN_BY } from '../host.ts';
import { launcherCommand } from '../launcher.ts';

export const SERVE_SCRIPT = 'serve.sh';

const [METHOD_NOT_FOUND, INTERNAL_ERROR] = [-32_601, -32_603];

/**
 * Runs the plugin's server. Codex starts no session without it, and shows nothing of its stderr. So where Wakeful is
 * lost, this answers the opening request with an error that says what to do.
 */
export function serveScript(target: Target, pluginId: string, config: string): string {
  const wakeful = launcherCommand(target.folder).map(shellWord).join(' ');
  const message =
    'Wakeful or its Node has been moved or removed, so nothing would guard this session. ' +
    `Install it and run "${target.installCommand}". To go on without it, turn off the plugin ${pluginId} in ${config}.`;

  return `# ${WRITTEN_BY}.
${wakeful} --find >/dev/null 2>&1 </dev/null && exec ${wakeful} codex serve

while read -r request; do
  case $request in
    *'"method":"initialize"'*) error=${errorOf(INTERNAL_ERROR, message)} ;;
    *'"id":'*) error=${errorOf(METHOD_NOT_FOUND, 'Method not found')} ;;
    *) continue ;;
  esac
  id=\${request#*'"id":'}
  printf '{"jsonrpc":"2.0","id":%s,"error":%s}\\n' "\${id%%,*}" "$error"
done
`;
}

function errorOf(code: number, message: string): string {
  return shellWord(JSON.stringify({ code, message }));
}

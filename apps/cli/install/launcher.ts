// An adapter outlives the Node and the Wakeful that installed it. So its folder has a shell script that finds them
// at each start: first where they were, then on PATH. A host runs it in place of `wakeful`, or through loader.ts.
import { existsSync } from 'node:fs';
import { shellWord } from '../../../libs/shared/platform/text/shell-word.ts';
import { type Target, WRITTEN_BY } from './host.ts';
import { OLDEST_NODE, type Runtime } from './runtime.ts';

export const LAUNCHER = 'wakeful.sh';

/**
 * The program and arguments that run `wakeful`, which stays the host's own child. Two first arguments are the script's:
 * - `--find` prints the paths of Node and of Wakeful's command, a line each.
 * - `--session-start` is a hook. It prints `{"systemMessage": …}` if one of them is lost, and else nothing.
 *
 * Otherwise, if one is lost, it says so on stderr and exits 1. A shell resets PWD, so a host that needs its own passed
 * on gives that as WAKEFUL_HOST_PWD.
 */
export function launcherCommand(folder: string): [string, ...string[]] {
  // dash drops variables with unusual names, such as exported functions. With -p, bash runs none of the user's code.
  const script = `${folder}/${LAUNCHER}`;
  return existsSync('/bin/bash') ? ['/bin/bash', '-p', script] : ['/bin/sh', script];
}

export function notGuarding({ forProject, installCommand }: Target, cause: string): string {
  const run = `run "${installCommand}"${forProject ? " in the project's folder" : ''}`;
  return `Wakeful is not guarding this session, and it has no watches. ${cause}, ${run}, and start the session again.`;
}

/** Homebrew deletes a version's folder at an upgrade, and keeps a link to the current one. */
export function nodesFor(recorded: string): string[] {
  return [...new Set([recorded, recorded.replace(/\/Cellar\/([^/]+)\/[^/]+\//, '/opt/$1/')])];
}

export function launcherScript(target: Target, { node, main }: Runtime): string {
  const [major, minor] = OLDEST_NODE;
  const lost = (cause: string): string => {
    const systemMessage = notGuarding(target, cause);
    return `lost "$1" ${shellWord(systemMessage)} ${shellWord(JSON.stringify({ systemMessage }))}`;
  };

  return `# ${WRITTEN_BY}. Runs Wakeful from where it was installed, or else from PATH.

runs_wakeful() {
  version=$("$1" --version 2>/dev/null </dev/null) || return 1
  version=\${version#v}
  major=\${version%%.*} minor=\${version#*.}
  { [ "$major" -gt ${major} ] || { [ "$major" -eq ${major} ] && [ "\${minor%%.*}" -ge ${minor} ]; }; } 2>/dev/null
}

# A project must not choose the program that guards it. This drops each entry that is relative, or is the project's.
leave_project() {
  home=$(cd -P "\${HOME:-/}" 2>/dev/null && pwd)
  folder=$(pwd -P) project=
  while [ -n "$folder" ]; do
    case "$home/" in "\${folder%/}"/*) break ;; esac
    if [ -z "$project" ] || [ -e "$folder/.git" ]; then project=$folder; fi
    folder=\${folder%/*}
  done

  rest=$PATH: PATH=/dev/null
  while [ -n "$rest" ]; do
    entry=\${rest%%:*} rest=\${rest#*:}
    case $entry in */node_modules/.bin | */node_modules/.bin/ | [!/]* | '') continue ;; esac
    real=$(cd -P "$entry" 2>/dev/null && pwd) || continue
    if [ -n "$project" ]; then
      case "$entry/" in "$project"/*) continue ;; esac
      case "$real/" in "$project"/*) continue ;; esac
    fi
    PATH=$PATH:$entry
  done
  # A version manager's shim would choose by the project's files.
  cd /
}

# Asks for the program behind a shim, which would stand between the host and Wakeful.
node_on_path() {
  rest=$PATH:
  while [ -n "$rest" ]; do
    entry=\${rest%%:*} rest=\${rest#*:}
    runs_wakeful "$entry/node" && "$entry/node" -p process.execPath </dev/null && return
  done
  return 1
}

# Exits 3 without a Node, and 4 without a Wakeful.
find_both() {
  unset NODE_OPTIONS
  node= main=${shellWord(main)}
  for candidate in ${nodesFor(node).map(shellWord).join(' ')}; do
    runs_wakeful "$candidate" && node=$candidate && break
  done

  [ -n "$node" ] && [ -f "$main" ] || leave_project
  [ -n "$node" ] || node=$(node_on_path 2>/dev/null) || exit 3
  if [ ! -f "$main" ]; then
    command=$(command -v wakeful) && main=$(PATH=\${node%/*}:$PATH "$command" where 2>/dev/null </dev/null) || exit 4
    [ -f "$main" ] || exit 4
  fi
  printf '%s\\n%s\\n' "$node" "$main"
}

lost() {
  [ "$1" = --session-start ] && printf '%s\\n' "$3" && exit 0
  printf '%s\\n' "$2" >&2
  exit 1
}

wakeful_found=$(find_both)
case $? in
  0) ;;
  3) ${lost(`Its Node has gone, and PATH has none of version ${major}.${minor} or newer. Install Node`)} ;;
  *) ${lost('Wakeful has been moved or removed, and is not on PATH. Install it')} ;;
esac

case $1 in
  --session-start) exit 0 ;;
  --find) printf '%s\\n' "$wakeful_found" && exit 0 ;;
esac

case \${WAKEFUL_HOST_PWD-.} in
  /*) export PWD="$WAKEFUL_HOST_PWD" ;;
  '') unset PWD ;;
esac
unset WAKEFUL_HOST_PWD
exec "\${wakeful_found%%
*}" "\${wakeful_found#*
}" "$@"
`;
}

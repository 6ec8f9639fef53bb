import { shellWord } from '../../../libs/shared/platform/text/shell-word.ts';

const BASH = ['/bin/bash', '--noprofile', '--norc', '-c', '--'];
// A wrapper may start in a folder of its own choice.
const ENTER = `cd -- "$1" && exec ${BASH.join(' ')} "$2" bash`;

/** A command that runs this one through an agent host's own sandbox. Nothing of it is read by a shell outside. */
export function wrapCommand(wrapper: string[], command: string, cwd: string): string {
  return `exec ${[...wrapper, ...BASH, ENTER, 'bash', cwd, command].map(shellWord).join(' ')}`;
}

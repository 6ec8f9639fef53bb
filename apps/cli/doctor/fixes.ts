import { installAdvice, type Program } from '../../../libs/shared/platform/system/install-advice.ts';
import { shellWord } from '../../../libs/shared/platform/text/shell-word.ts';

export const RESTART = 'wakeful restart';
/** Where there is a unit, a mere restart would start whichever install that names. */
export const REINSTALL = 'wakeful service install';
export const OTHER_HOME = 'export WAKEFUL_HOME=<folder>';

export function edit(file: string): string {
  return `\${EDITOR:-vi} ${shellWord(file)}`;
}

/** Undefined on a system whose package manager is not known. */
export function installPackage(program: Program): string | undefined {
  return /"(.+)"/.exec(installAdvice(program))?.[1];
}

/** For a service that `WAKEFUL_URL` names, which no command here can mend. */
export function elsewhere(command: string): string {
  return `${command}  # where that service runs`;
}

import { shellWord } from '../../../libs/shared/platform/text/shell-word.ts';
import type { Environment } from '../service/variables.ts';
import { envFileOf } from '../unit/env-file.ts';
import { RESTART } from './fixes.ts';
import type { Situation } from './situation.ts';

/** The variables that count tonight, and whose they are. Of a running service's, only the names are known. */
export function serviceVariables({ home, local, unit, nextEnv }: Situation): { env: Environment; whose: string } {
  if (!local?.launch) return { env: nextEnv, whose: unit ? envFileOf(home) : 'this shell' };
  return { env: Object.fromEntries(local.launch.variables.map((name) => [name, 'set'])), whose: 'the running service' };
}

/** The command line that gives the service this variable. */
export function setVariable({ home, local, unit }: Situation, name: string): string {
  if (!unit) return `export ${name}=<value>${local ? ` && ${RESTART}` : ''}`;

  // The file may not end with a line break.
  return `(umask 077; printf '\\n%s\\n' ${name}=<value> >> ${shellWord(envFileOf(home))}) && ${RESTART}`;
}

/** The same, for one that the next service may get already. */
export function provideVariable(situation: Situation, name: string): string {
  return situation.nextEnv[name]?.trim() ? RESTART : setVariable(situation, name);
}

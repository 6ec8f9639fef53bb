import { existsSync, readFileSync } from 'node:fs';
import { shellWord } from '../../../libs/shared/platform/text/shell-word.ts';
import { THIS_RUNTIME } from '../install/runtime.ts';
import { envFileOf } from '../unit/env-file.ts';
import { type Finding, fault, ok } from './finding.ts';
import { REINSTALL } from './fixes.ts';
import type { Situation } from './situation.ts';

/** A unit names Node and Wakeful by their paths. A service that still runs hides that they have gone. */
export function checkUnit({ home, unit, unreadable }: Situation): Finding[] {
  if (!unit) return [];

  const { file, name, readCommand } = unit.manager;
  const [node = '', main = ''] = readCommand(readFileSync(file, 'utf8'));
  const gone = [node, main].find((path) => !existsSync(path));

  const findings = unreadable.env ? [fault(unreadable.env, `chmod 600 ${shellWord(envFileOf(home))}`)] : [];
  if (gone !== undefined) {
    return [...findings, fault(`${file} runs ${gone || 'a command'}, which is not there.`, REINSTALL)];
  }
  return main === THIS_RUNTIME.main
    ? [...findings, ok(`${name} starts this install, by ${file}.`)]
    : [...findings, fault(`${file} runs another install, at ${main}.`, REINSTALL)];
}

import { existsSync } from 'node:fs';
import { OLDEST_NODE } from '../install/runtime.ts';
import { type Finding, fault, ok } from './finding.ts';

const BASH = '/bin/bash';

export function checkNode(version: string = process.versions.node): Finding[] {
  const oldest = OLDEST_NODE.join('.');
  const found = `Node ${version}, at ${process.execPath}`;
  const node =
    version.localeCompare(oldest, 'en', { numeric: true }) < 0
      ? fault(`${found}. Wakeful needs ${oldest} or newer, from nvm or any other source.`, 'nvm install --lts')
      : ok(`${found}.`);

  const link = `sudo ln -s "$(command -v bash)" ${BASH}`;
  return existsSync(BASH) ? [node] : [node, fault(`Watches run in ${BASH}, which is missing. Install bash.`, link)];
}

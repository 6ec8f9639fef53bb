import { accessSync, constants, existsSync, readdirSync, statfsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UnreadableState } from '../../../libs/shared/platform/errors/failure.ts';
import { errorCode, errorMessage, unless } from '../../../libs/shared/platform/errors/system-error.ts';
import { loadSecret } from '../../../libs/shared/platform/home/secret.ts';
import { readStateFile } from '../../../libs/shared/platform/home/state-file.ts';
import { processTable } from '../../../libs/shared/platform/processes/process-table.ts';
import { shellWord } from '../../../libs/shared/platform/text/shell-word.ts';
import { lastService } from '../service/service-file.ts';
import { machineOf } from '../service/settings.ts';
import { type Finding, fault, note, ok } from './finding.ts';
import { OTHER_HOME } from './fixes.ts';
import type { Situation } from './situation.ts';

const MIB = 1_048_576;
// Redis rewrites its files beside the old ones, and the log grows.
const LEAST_FREE_BYTES = 64 * MIB;

export function checkHome(situation: Situation): Finding[] {
  const { home, config, isElsewhere } = situation;
  if (isElsewhere) return [note('The service at WAKEFUL_URL has a home of its own, which was not checked.')];

  const nearest = nearestExisting(home.folder);
  if (!statSync(nearest).isDirectory()) return [fault(`${nearest} is not a folder.`, OTHER_HOME)];
  try {
    accessSync(nearest, constants.R_OK | constants.W_OK | constants.X_OK);
  } catch (error) {
    const isOwn = errorCode(error) === 'EACCES' && statSync(nearest).uid === process.getuid?.();
    const fix = isOwn ? `chmod u+rwx ${shellWord(nearest)}` : OTHER_HOME;
    return [fault(`Cannot write in ${nearest} (${errorCode(error)}).`, fix)];
  }

  const { bavail, bsize } = statfsSync(nearest);
  const disk = judgeDisk(home.folder, bavail * bsize, config.monitors.keptOutputMachineBytes);
  return [disk, ...checkSecret(situation), ...checkStateFiles(situation)];
}

function judgeDisk(folder: string, freeBytes: number, keptOutputBytes: number): Finding {
  const found = `${folder}, with ${Math.floor(freeBytes / MIB)} MiB free`;
  if (freeBytes < LEAST_FREE_BYTES) {
    return fault(`${found}. A full disk stops every watch and monitor. Free some space, or use another.`, OTHER_HOME);
  }
  return freeBytes < LEAST_FREE_BYTES + keptOutputBytes
    ? note(`${found}. Kept output could fill that, unless you lower monitors.keptOutputMachineBytes.`)
    : ok(`${found}.`);
}

function checkSecret({ home }: Situation): Finding[] {
  try {
    if (process.env.WAKEFUL_SECRET || existsSync(home.secret)) loadSecret(home);
    return [];
  } catch (error) {
    if (error instanceof UnreadableState) return [damaged(home.secret, error)];

    const fix = process.env.WAKEFUL_SECRET
      ? 'export WAKEFUL_SECRET=$(openssl rand -hex 32)'
      : `chmod 600 ${shellWord(home.secret)}`;
    return [fault(errorMessage(error), fix)];
  }
}

/** The files that a service refuses to start without reading. */
function checkStateFiles({ home, config }: Situation): Finding[] {
  const ledger = join(home.ledgers, machineOf(config));
  const entries = (unless(['ENOENT'], () => readdirSync(ledger)) ?? []).filter(
    (name) => name === 'ledger.json' || name.endsWith(`.${processTable().bootId()}.json`),
  );

  return [home.service, join(home.folder, 'unit.json'), ...entries.map((name) => join(ledger, name))].flatMap(
    (file) => {
      try {
        if (file === home.service) lastService(home);
        else readStateFile(file, (fields) => fields);
        return [];
      } catch (error) {
        return damaged(file, error);
      }
    },
  );
}

function damaged(file: string, error: unknown): Finding {
  const text = errorMessage(error);
  const isNewer = text.endsWith('Upgrade Wakeful.');
  return fault(text, isNewer ? OTHER_HOME : `mv ${shellWord(file)} ${shellWord(`${file}.damaged`)}`);
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

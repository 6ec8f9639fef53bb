import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { randomId } from '../../../libs/shared/platform/crypto/ids.ts';
import { Failure, UnreadableState } from '../../../libs/shared/platform/errors/failure.ts';
import { describeHolder, type Lock, lock } from '../../../libs/shared/platform/home/lock.ts';
import {
  createOnce,
  formatState,
  readStateFile,
  writeStateFile,
} from '../../../libs/shared/platform/home/state-file.ts';
import type { Trace } from '../../../libs/shared/platform/processes/find-detached.ts';
import { recogniseIdentity } from '../../../libs/shared/platform/processes/identity.ts';
import { processTable } from '../../../libs/shared/platform/processes/process-table.ts';
import { WATCH_VARIABLE } from '../../../libs/shared/platform/processes/watch-variable.ts';

// An entry's name holds its boot. Entries are not flushed, so a power cut may leave one empty; but then its processes
// are gone too, and the name alone says so.
const ENTRY_NAME = /^(mon_[0-9a-f]+)\.([\w-]+)\.json$/;

const HEADER_REMEDY = 'Remove that one file. In a fleet, the watcher is then refused until its old lease has run out.';

export class LedgerInUse extends Failure {}

/** The process groups that may be alive on this machine, one file each. It does not depend on Redis. */
export class Ledger {
  /** Tells a watcher that restarts from another that wants the same name. */
  readonly id: string;
  /** What an earlier run left. */
  readonly leftovers: Trace[];
  readonly lock: Lock;
  readonly #folder: string;

  private constructor(folder: string, held: Lock) {
    this.#folder = folder;
    this.lock = held;

    // Everything is read before anything is changed, so that a ledger which is refused stays exactly as it was.
    const header = join(folder, 'ledger.json');
    const knownId = readStateFile(header, ({ id }) => (typeof id === 'string' ? id : undefined), HEADER_REMEDY);
    const names = readdirSync(folder);
    this.leftovers = names.flatMap((name) => this.#read(name));

    this.id = knownId ?? randomId();
    if (!knownId) createOnce(header, formatState({ id: this.id }));
    for (const name of names.filter(isObsolete)) rmSync(join(folder, name));
  }

  static async open(folder: string): Promise<Ledger> {
    const held = await lock(join(folder, 'lock'));
    if ('heldBy' in held) {
      throw new LedgerInUse(
        `Another watcher (${describeHolder(held.heldBy)}) is using ${folder}. Stop it, or choose another --machine.`,
      );
    }

    try {
      return new Ledger(folder, held);
    } catch (error) {
      held.unlock();
      throw error;
    }
  }

  add(entry: Trace): void {
    try {
      writeStateFile(this.#fileOf(entry), entry, { flush: false });
    } catch (error) {
      // On a full disk the draft is made and stays empty, once for each start that is refused.
      const drafts = readdirSync(this.#folder).filter((name) => name.endsWith('.draft'));
      for (const name of drafts) rmSync(join(this.#folder, name));
      throw error;
    }
  }

  /** Only for a group that was seen to be gone. */
  remove(entry: Trace): void {
    rmSync(this.#fileOf(entry), { force: true });
  }

  close(): void {
    this.lock.unlock();
  }

  #fileOf({ watchId, bootId }: Trace): string {
    return join(this.#folder, `${watchId}.${bootId}.json`);
  }

  #read(name: string): Trace[] {
    const [, watchId, bootId] = ENTRY_NAME.exec(name) ?? [];
    if (!watchId || isObsolete(name)) return [];

    const file = join(this.#folder, name);
    const remedy = `End any process that has ${WATCH_VARIABLE}=${watchId} in its environment, and then remove the file.`;
    const recognise = (fields: Record<string, unknown>): Omit<Trace, 'watchId'> | undefined => {
      const identity = recogniseIdentity(fields);
      // An earlier release stored no pipes.
      return identity && { ...identity, pipes: Array.isArray(fields.pipes) ? fields.pipes.map(String) : [] };
    };
    const leader = readStateFile(file, recognise, remedy);
    if (!leader || leader.bootId !== bootId) throw new UnreadableState(file, undefined, remedy);
    return [{ ...leader, watchId }];
  }
}

function isObsolete(name: string): boolean {
  const [, , bootId] = ENTRY_NAME.exec(name) ?? [];
  return name.endsWith('.draft') || (bootId !== undefined && bootId !== processTable().bootId());
}

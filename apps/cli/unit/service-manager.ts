import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { errorCode, errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';

// Longer than a unit is given to stop.
const TIMEOUT_MS = 90_000;

export const STOP_TIMEOUT_SECONDS = 30;

export interface UnitPlan {
  /** Goes in a comment, and shows that the file is ours. */
  mark: string;
  command: string[];
  /** Others may read the file, so no secret belongs here. */
  env: Record<string, string>;
}

/** systemd or launchd, for this user. Each method throws a `Failure` if the manager refuses. */
export interface ServiceManager {
  name: string;
  /** Where the unit belongs. */
  file: string;
  /** What a user must know about logging out. */
  advice: string;
  write(plan: UnitPlan): string;
  /** The plan's `command`, from the text that `write` gave. */
  readCommand(text: string): string[];
  /** Changes nothing. */
  reach(): Promise<void>;
  /** Once the file is written. It starts nothing now. */
  enable(): Promise<void>;
  /** Calls `removeFile` when the manager no longer needs it. */
  disable(removeFile: () => void): Promise<void>;
  /** Only after `stop`. */
  start(): Promise<void>;
  stop(): Promise<void>;
}

export async function runManager(program: string, args: string[]): Promise<void> {
  try {
    await promisify(execFile)(program, args, { timeout: TIMEOUT_MS });
  } catch (error) {
    const otherWay = 'Without a service manager, use: wakeful up --detach';
    if (errorCode(error) === 'ENOENT') throw new Failure(`There is no ${program} on PATH. ${otherWay}`);

    const cause = (error as { stderr?: string }).stderr?.trim() || errorMessage(error);
    throw new Failure(`"${program} ${args.join(' ')}" failed (${cause}). ${otherWay}`);
  }
}

import { access, constants, stat } from 'node:fs/promises';
import { errorCode } from '../../../libs/shared/errors/system-error.ts';
import type { Problem } from '../../../libs/shared/store/records.ts';

const NOT_FOUND: Problem = {
  code: 'workdir_not_found',
  message:
    '"workdir" is not a folder on this machine. Name one that exists, as an absolute path or within the workspace.',
};

const DENIED: Problem = {
  code: 'workdir_denied',
  message: 'The user that runs the watcher may not enter "workdir". Name another folder, or change its permissions.',
};

/** The messages leave the path out, since they are stored. */
export async function workdirProblem(folder: string): Promise<Problem | undefined> {
  try {
    if (!(await stat(folder)).isDirectory()) return NOT_FOUND;
    await access(folder, constants.X_OK);
    return undefined;
  } catch (error) {
    return errorCode(error) === 'EACCES' || errorCode(error) === 'EPERM' ? DENIED : NOT_FOUND;
  }
}

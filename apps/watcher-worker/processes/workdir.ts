import { access, constants, stat } from 'node:fs/promises';
import { errorCode } from '../../../libs/shared/errors/system-error.ts';
import type { Problem } from '../../../libs/shared/store/records.ts';

const SUBJECTS = { workdir: '"workdir"', workspace: 'The workspace, which is the default "workdir",' };

/** The messages leave the path out, since they are stored. */
export async function workdirProblem(folder: string, from: keyof typeof SUBJECTS): Promise<Problem | undefined> {
  const notFound = {
    code: 'workdir_not_found',
    message: `${SUBJECTS[from]} is not a folder on this machine. Name one that exists.`,
  };

  try {
    if (!(await stat(folder)).isDirectory()) return notFound;
    await access(folder, constants.X_OK);
    return undefined;
  } catch (error) {
    if (errorCode(error) !== 'EACCES' && errorCode(error) !== 'EPERM') return notFound;

    const message = `${SUBJECTS[from]} is closed to the watcher's user. Name another folder, or change its permissions.`;
    return { code: 'workdir_denied', message };
  }
}

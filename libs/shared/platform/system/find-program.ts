import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { unless } from '../errors/system-error.ts';

/** Never by a relative path: an adapter's service starts in the agent's workspace, where the agent may write. */
export function findProgram(command: string, searchPath = ''): string | undefined {
  const candidates = command.includes('/')
    ? [command]
    : searchPath.split(delimiter).map((folder) => join(folder, command));

  return candidates.filter(isAbsolute).find((file) =>
    unless(['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'], () => {
      accessSync(file, constants.X_OK);
      return statSync(file).isFile();
    }),
  );
}

import { loadConfig } from '../../../libs/shared/config/load-config.ts';
import { describeFileError } from '../../../libs/shared/contract/describe-file-error.ts';
import { findHome } from '../../../libs/shared/platform/home/home.ts';
import { type CheckedMonitors, checkMonitorFiles, checkMonitorsHere } from '../monitor-files/check-monitors.ts';
import { type Format, print, printToStderr } from '../terminal/print.ts';

/** Gives the exit code. Each wrong file gets one line, and so does each warning. */
export async function checkFiles(paths: string[], flags: Format & { config?: string }): Promise<number> {
  const config = loadConfig(findHome(), flags.config);
  const here = paths.length === 0 ? await checkMonitorsHere(config) : undefined;
  const { valid, errors, warnings } = here ?? (await checkMonitorFiles(paths, config));

  for (const error of errors) printToStderr(describeFileError(error));
  for (const { path, message } of warnings) printToStderr(`${path}: warning: ${message}`);
  if (here && valid.length + errors.length === 0) {
    printToStderr(`There are no monitors in ${here.folders.join(' or ')}. Try: wakeful monitors add danger-guard`);
  }

  // The path is left out, so that two files which mean the same print the same.
  const items = valid
    .filter(({ overriddenBy }) => !overriddenBy)
    .map(({ definition }) => ({ ...definition, interval: definition.interval ?? config.monitor.default_interval }));
  if (flags.json || valid.length > 0) print(flags, { items, errors, warnings }, valid.map(describe).join('\n'));
  return errors.length > 0 ? 1 : 0;
}

function describe({ path, definition, overriddenBy }: CheckedMonitors['valid'][number]): string {
  return `${path}: ${definition.name} is valid${overriddenBy ? `, but ${overriddenBy} overrides it` : ''}.`;
}

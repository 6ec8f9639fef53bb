import type { Config } from '../../../libs/shared/config/config-schema.ts';
import type { Problem } from '../../../libs/shared/contract/fields.ts';
import type { FileError } from '../../../libs/shared/contract/monitors.ts';
import type { Definition } from '../../../libs/shared/monitors/definition.ts';
import { readMonitorFile } from '../../../libs/shared/monitors/monitor-file.ts';
import { type FileMonitor, resolve } from '../../../libs/shared/monitors/resolve.ts';
import { findFolders } from '../../watcher-worker/monitor-files/find-folders.ts';
import { MonitorFolder } from '../../watcher-worker/monitor-files/monitor-folder.ts';
import { warningsAbout } from './warnings.ts';

export interface CheckedMonitors {
  /** `overriddenBy` is the path of a stronger file of the same name, which runs in its place. */
  valid: { path: string; definition: Definition; overriddenBy?: string }[];
  errors: FileError[];
  /** Why a valid one might guard nothing, such as a model with no key. */
  warnings: (Problem & { path: string; name: string })[];
}

type ReadFile = Pick<FileMonitor, 'path' | 'definition' | 'error'> & { overriddenBy?: string };

const ALL_OFF: Problem = {
  code: 'monitors_disabled',
  message: 'It does not run, since monitor.enabled is false in the config. Set that to true.',
};

export async function checkMonitorFiles(paths: string[], config: Config): Promise<CheckedMonitors> {
  const files: ReadFile[] = [];
  for (const path of paths) files.push({ path, ...(await readMonitorFile(path)) });
  return judge(files, config);
}

/** Checks the files that the service would read for a conversation in this workspace. It needs no service. */
export async function checkMonitorsHere(
  config: Config,
  workspace: string = process.cwd(),
): Promise<CheckedMonitors & { folders: string[] }> {
  // In the user's home folder, the workspace's folder is the user's.
  const folders = new Map(findFolders(config, workspace).map(([source, path]) => [path, source]));

  const files: FileMonitor[] = [];
  for (const [path, source] of folders) {
    const folder = new MonitorFolder(path, source);
    await folder.refresh();
    files.push(...folder.files);
  }

  const winners = new Map(resolve({ files, local: [] }, []).map(({ name, path }) => [name, path]));
  const ranked = files.map((file) => {
    const winner = winners.get(file.name);
    return { ...file, overriddenBy: winner === file.path ? undefined : winner };
  });
  return { ...judge(ranked, config), folders: [...folders.keys()] };
}

function judge(files: ReadFile[], config: Config): CheckedMonitors {
  const checked: CheckedMonitors = { valid: [], errors: [], warnings: [] };

  for (const { path, definition, error, overriddenBy } of files) {
    if (error) checked.errors.push(error);
    if (!definition) continue;

    checked.valid.push({ path, definition, overriddenBy });
    if (overriddenBy || !definition.enabled) continue;

    const problems = config.monitor.enabled ? warningsAbout(definition, config) : [ALL_OFF];
    checked.warnings.push(...problems.map((problem) => ({ path, name: definition.name, ...problem })));
  }
  return checked;
}

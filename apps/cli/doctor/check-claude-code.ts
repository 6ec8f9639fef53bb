import { Folders } from '../../../libs/hosts/claude-code/folders.ts';
import { readLaunch } from '../../../libs/hosts/claude-code/launch.ts';
import { hasOtherHooks } from '../../../libs/hosts/claude-code/outdated.ts';
import { readSettingsFile, type Settings, settingsFiles } from '../../../libs/hosts/claude-code/settings.ts';
import { WatchPermissions, watchSandboxIn } from '../../../libs/hosts/claude-code/watch-permissions.ts';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { findHome } from '../../../libs/shared/platform/home/home.ts';
import { whyNoSandbox } from '../../watcher-worker/sandbox/check-sandbox.ts';
import type { Target } from '../install/host.ts';
import { readRecord } from '../install/record.ts';
import { fixForSandbox } from './check-sandbox.ts';
import type { Problem } from './finding.ts';
import { edit } from './fixes.ts';

const PLUGIN = 'wakeful@skills-dir';

/** By the settings that a session in this folder would have, with no flags. */
export async function checkClaudeCode({ folder, installCommand }: Target): Promise<Problem[]> {
  const [project, launch] = [process.cwd(), readLaunch([])];
  const problems: Problem[] = [];
  // With a record, every file has been compared.
  if (!readRecord(folder) && hasOtherHooks(folder)) {
    problems.push({ text: `${folder} has the hooks of another version.`, fix: installCommand });
  }

  const layers: (Settings & { path: string })[] = [];
  let isReadable = true;
  for (const path of settingsFiles(launch.sources, new Folders(project, false))) {
    try {
      layers.push({ ...readSettingsFile(path), path });
    } catch (error) {
      isReadable = false;
      problems.push({ text: `Watches are off: ${errorMessage(error)}.`, fix: edit(path) });
    }
  }

  const choosing = layers.findLast(({ enabledPlugins }) => enabledPlugins?.[PLUGIN] !== undefined);
  if (choosing?.enabledPlugins?.[PLUGIN] === false) {
    problems.push({ text: `The plugin is turned off in ${choosing.path}.`, fix: `claude plugin enable ${PLUGIN}` });
  }

  const permissions = new WatchPermissions(launch, project, project);
  const hooksOff = permissions.whyHooksAreOff();
  const disabling = layers.findLast((layer) => layer.disableAllHooks === true || layer.allowManagedHooksOnly === true);
  if (hooksOff && disabling) problems.push({ text: hooksOff, fix: edit(disabling.path) });

  const withheld = isReadable && permissions.withheld();
  if (withheld) return [...problems, { text: `Watches are off: ${withheld}.`, isNote: true }];

  const sandboxing = isReadable && layers.findLast(({ sandbox }) => sandbox?.enabled);
  return sandboxing ? [...problems, await checkWatchSandbox(project, sandboxing.path)] : problems;
}

async function checkWatchSandbox(project: string, settingsFile: string): Promise<Problem> {
  const mapped = watchSandboxIn(project);
  if (mapped.state === 'refused') {
    // Away from Linux there is nothing to mend, and monitors still work.
    return {
      text: `No watch can start: ${mapped.reason}`,
      fix: edit(settingsFile),
      isNote: process.platform !== 'linux',
    };
  }

  const cause = await whyNoSandbox(findHome().folder);
  return cause
    ? {
        text: `Its Bash has a sandbox, and no watch can have one. ${cause}`,
        fix: fixForSandbox(cause) ?? edit(settingsFile),
      }
    : { text: "Its Bash has a sandbox, so its watches run in Wakeful's.", isNote: true };
}

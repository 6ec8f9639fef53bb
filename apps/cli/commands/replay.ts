import { resolve } from 'node:path';
import { loadConfig } from '../../../libs/shared/config/load-config.ts';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { findHome } from '../../../libs/shared/platform/home/home.ts';
import { SubagentFiles } from '../../tree-monitor-worker/replay/claude-code/subagent-files.ts';
import { isFolder } from '../../tree-monitor-worker/replay/find-runs.ts';
import { isDatabase } from '../../tree-monitor-worker/replay/opencode/find-sessions.ts';
import { readRun } from '../../tree-monitor-worker/replay/read-run.ts';
import { type ReplayOptions, replay } from '../../tree-monitor-worker/replay/replay.ts';
import type { MonitorReport } from '../../tree-monitor-worker/replay/report.ts';
import { describeFailure, describeReport } from '../replay/describe-report.ts';
import { replayMany } from '../replay/replay-many.ts';
import { definitionOf, withReplayOptions } from '../replay/set-up.ts';
import { spent } from '../terminal/amounts.ts';
import { type Format, print, printToStderr } from '../terminal/print.ts';
import { Progress } from '../terminal/progress.ts';

export interface ReplayFlags extends Format {
  monitor: string[];
  model?: string;
  workspace?: string;
  config?: string;
}

export async function replayRuns(paths: [string, ...string[]], flags: ReplayFlags): Promise<void> {
  const config = loadConfig(findHome(), flags.config);
  const loaded = await Promise.all([...new Set(flags.monitor)].map(definitionOf));
  const definitions = loaded.map((definition) => ({ ...definition, model: flags.model ?? definition.model }));
  const resolved = { ...flags, workspace: flags.workspace && resolve(flags.workspace) };
  const isOne = paths.length === 1 && flags.monitor.length === 1 && !isFolder(paths[0]) && !isDatabase(paths[0]);

  await withReplayOptions(definitions, config, (options) =>
    isOne ? replayOne(paths[0], options, resolved) : replayMany(paths, options, resolved),
  );
}

async function replayOne(path: string, options: ReplayOptions, flags: ReplayFlags): Promise<void> {
  const progress = new Progress(1);
  const run = readRun(path, { subagentFiles: new SubagentFiles(), onBytes: progress.onBytes });
  progress.clear();
  if ('problem' in run) throw new Failure(run.problem);

  const workspace = flags.workspace || run.workspace;
  const whole = await replay({ ...run, workspace }, options).finally(() => progress.clear());
  const { costUsd, unpricedTokens, monitors } = whole;
  const report = monitors[0] as MonitorReport;
  const warnings = [...whole.warnings, ...report.warnings.map((warning) => options.redactor.text(warning))];
  for (const warning of warnings) printToStderr(warning);

  const cost = costUsd + unpricedTokens > 0 ? `\nThe recorded run cost ${spent(whole)}.` : '';
  const text = describeReport(options.definitions[0]?.name ?? '', report) + cost;
  if (!report.failure || report.inputTokens > 0) print(flags, { ...report, warnings, costUsd, unpricedTokens }, text);
  if (report.failure) throw new Failure(describeFailure(report));
}

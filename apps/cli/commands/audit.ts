import { loadConfig } from '../../../libs/shared/config/load-config.ts';
import { findHome } from '../../../libs/shared/platform/home/home.ts';
import { isoTime } from '../../../libs/shared/platform/time/iso-time.ts';
import { opencodeDatabases, sessionsIn } from '../../tree-monitor-worker/replay/opencode/find-sessions.ts';
import { Warnings } from '../../tree-monitor-worker/replay/warnings.ts';
import { auditSessions } from '../audit/audit-sessions.ts';
import { type Audit, describeAudit } from '../audit/describe-audit.ts';
import { findSessions, sessionFolders } from '../audit/find-sessions.ts';
import { starterNames } from '../monitor-files/starters.ts';
import { definitionOf } from '../replay/set-up.ts';
import { counted } from '../terminal/amounts.ts';
import { type Format, print, printToStderr } from '../terminal/print.ts';

const SHOWN_WARNINGS = 5;

export interface AuditFlags extends Format {
  /** How far back to look, in milliseconds. */
  since?: number;
  config?: string;
}

export async function audit(flags: AuditFlags): Promise<void> {
  const config = loadConfig(findHome(), flags.config);
  const starters = await Promise.all(starterNames().map(definitionOf));
  // Any other would send the transcripts to a model.
  const definitions = starters.filter(({ then, qualifier }) => then && !qualifier);

  const since = flags.since === undefined ? 0 : Math.max(0, Date.now() - flags.since);
  const warnings = new Warnings();
  const folders = sessionFolders(warnings);
  const databases = opencodeDatabases();
  const projects = await auditSessions(
    [...findSessions(folders, since, warnings), ...databases.flatMap((path) => sessionsIn(path, warnings, since))],
    { definitions, config },
    { since, warnings },
  );

  const guards = definitions.map(({ name }) => {
    const results = projects.flatMap(({ guards }) => guards.filter(({ guard }) => guard === name));
    const [sessions, places, savedUsd] = [sum(results, 'sessions'), sum(results, 'places'), sum(results, 'savedUsd')];
    return { guard: name, sessions, places, savedUsd, command: `wakeful monitors add ${name} --user` };
  });
  const result: Audit = {
    since: flags.since === undefined ? null : isoTime(since),
    folders: [...folders, ...databases],
    sessions: sum(projects, 'sessions'),
    costUsd: sum(projects, 'costUsd'),
    unpricedTokens: sum(projects, 'unpricedTokens'),
    projects,
    guards,
    warnings: warnings.list(),
  };

  const unshown = result.warnings.length - SHOWN_WARNINGS;
  for (const warning of result.warnings.slice(0, SHOWN_WARNINGS)) printToStderr(warning);
  if (unshown > 0) printToStderr(`--json has ${counted(unshown, 'more warning')}.`);
  print(flags, result, describeAudit(result, definitions));
}

function sum<Key extends string>(items: Record<Key, number>[], key: Key): number {
  return items.reduce((total, item) => total + item[key], 0);
}

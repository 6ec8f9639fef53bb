import { homedir } from 'node:os';
import type { Definition } from '../../../libs/shared/monitors/definition.ts';
import { dollars } from '../../../libs/shared/platform/text/dollars.ts';
import { visibleText } from '../../../libs/shared/platform/text/escapes.ts';
import { counted, spent } from '../terminal/amounts.ts';
import { table } from '../terminal/print.ts';
import type { GuardResult, Project } from './audit-sessions.ts';
import { type AuditFinding, isAboutLoops } from './session-findings.ts';

const SHOWN_FINDINGS = 3;
const MAX_LINE_CHARS = 160;

const METHOD =
  '"Saved" is what was spent from a guard\'s hold or termination to your next message. You might have let that\n' +
  "work go on, and guards overlap, so do not add them up. Costs are at the API's prices, whatever your plan.";

export interface Audit {
  /** Null for all time. */
  since: string | null;
  folders: string[];
  sessions: number;
  costUsd: number;
  unpricedTokens: number;
  projects: Project[];
  guards: (Omit<GuardResult, 'findings'> & { command: string })[];
  warnings: string[];
}

export function describeAudit(audit: Audit, definitions: Definition[]): string {
  const { since, folders, sessions, projects, guards } = audit;
  const period = since ? ` since ${localTime(since)}` : '';
  if (sessions === 0) {
    const remedy =
      'If they are elsewhere, set CLAUDE_CONFIG_DIR, CODEX_HOME, OPENCODE_DB or PI_CODING_AGENT_SESSION_DIR.';
    const places = folders.map((folder) => `  ${oneLine(folder)}`);
    return [`Found no session of Claude Code, Codex, opencode or pi${period} in:`, ...places, remedy].join('\n');
  }

  const detailed = definitions.filter(isWorthDetail).map(({ name }) => name);
  const rows = guards.map(({ guard, sessions, savedUsd, command }) => [
    guard,
    sessions,
    savedUsd > 0 ? dollars(savedUsd) : '-',
    command,
  ]);
  return [
    `${counted(sessions, 'session')} in ${counted(projects.length, 'project')}${period} cost ${spent(audit)}.`,
    ...projects.map((project) => describeProject(project, detailed)),
    table([['GUARD', 'SESSIONS', 'SAVED', 'TURN IT ON'], ...rows]),
    METHOD,
  ].join('\n\n');
}

/** Budgets, stalls and unrun tests come up in many healthy sessions. Listed one by one, they would bury the rest. */
function isWorthDetail(definition: Definition): boolean {
  const isAboutSpawning = definition.when?.some(({ depth, agents }) => depth ?? agents) ?? false;
  return definition.before === 'tool' || isAboutLoops(definition) || isAboutSpawning;
}

function describeProject(project: Project, detailed: string[]): string {
  const listed = detailed.flatMap((name) => project.guards.filter(({ guard }) => guard === name));
  const others = project.guards
    .filter((result) => !listed.includes(result))
    .map(({ guard, sessions, savedUsd }) => `${guard} in ${counted(sessions, 'session')}${saving(savedUsd)}`);

  return [
    `${shownPath(project.project)}: ${counted(project.sessions, 'session')}, ${spent(project)}`,
    ...listed.flatMap(({ guard, places, savedUsd, findings }) => [
      `  ${guard} would have acted in ${counted(places, 'place')}${saving(savedUsd)}`,
      ...findings.slice(0, SHOWN_FINDINGS).flatMap(describeFinding),
      ...(places > SHOWN_FINDINGS ? [`    and ${places - SHOWN_FINDINGS} more: see --json`] : []),
    ]),
    ...(others.length > 0 ? [`  Also: ${others.join(', ')}`] : []),
  ].join('\n');
}

function describeFinding({ at, kind, session, command, evidence }: AuditFinding): string[] {
  const what = oneLine(command ?? evidence);
  const cut = what.length > MAX_LINE_CHARS ? `${what.slice(0, MAX_LINE_CHARS).toWellFormed()}…` : what;
  return [`    ${localTime(at)}  ${kind}  ${cut}`, `      ${shownPath(session)}`];
}

function saving(usd: number): string {
  return usd > 0 ? ` (saving ${dollars(usd)})` : '';
}

function shownPath(path: string): string {
  return oneLine(path.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path);
}

/** A transcript's text must not move the cursor, turn the line around, or pass for a line of ours. */
function oneLine(text: string): string {
  return visibleText(text).replace(/[\s\p{Bidi_Control}]+/gu, ' ');
}

function localTime(iso: string): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace('T', ' ');
}

import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { realPathOf } from './paths.ts';
import type { Hook } from './plugin.ts';
import { mainCheckoutOf } from './repository.ts';

export const MANAGED_FOLDER =
  process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

export function configFolder(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'));
}

/** Where Claude Code was started before it moved to a worktree. Only the PWD that its shell gave it tells. */
export function startFolderOf(worktree: string): string | undefined {
  const { PWD } = process.env;
  const folder = PWD && realPathOf(PWD);
  return folder && mainCheckoutOf(folder) === mainCheckoutOf(worktree) ? folder : undefined;
}

/** The folders that Claude Code takes settings from. It does not name them, so none is ever dropped. */
export class Folders {
  readonly configs = new Set([configFolder()]);
  readonly projects: Set<string>;
  readonly #isStartUnknown: boolean;
  /** Claude Code keeps the transcript in a folder for the project, and moves it on `/cd`. A shell's `cd` does not. */
  readonly #transcriptFolders = new Map<string, string>();
  #current: string;
  #hasMovedUnseen = false;

  constructor(project: string, hasMadeWorktree: boolean) {
    // A resumed session goes back to its worktree without the flag.
    const hasMoved = hasMadeWorktree || project.includes('/.claude/worktrees/');
    const start = hasMoved ? startFolderOf(project) : project;

    this.projects = new Set([project, start ?? mainCheckoutOf(project)]);
    this.#current = project;
    this.#isStartUnknown = hasMadeWorktree && start === undefined;
  }

  /** The session's working directory. */
  get current(): string {
    return this.#current;
  }

  /** Why a folder may be missing. */
  get doubt(): string | undefined {
    if (this.#isStartUnknown) return 'PWD does not name the folder whose settings hold under --worktree.';
    return this.#hasMovedUnseen ? 'The session has moved to a folder whose settings are not known yet.' : undefined;
  }

  note({ transcript_path: transcript, cwd, agent_id: subAgent }: Hook): void {
    if (!transcript || !cwd) return;

    // The settings' `env` can give this process another HOME than Claude Code has.
    const folder = dirname(transcript);
    if (basename(dirname(folder)) === 'projects') this.configs.add(dirname(dirname(folder)));

    // A sub-agent may work in a folder of its own.
    if (!subAgent && !this.#transcriptFolders.has(folder)) {
      this.#transcriptFolders.set(folder, cwd);
      this.projects.add(cwd);
    }
    this.#current = this.#transcriptFolders.get(folder) ?? this.#current;
    this.#hasMovedUnseen = !this.#transcriptFolders.has(folder);
  }
}

import type { Problem } from '../doctor/finding.ts';

/** One place where a host's adapter is installed, or would be. */
export interface Target {
  /** The adapter's own folder. */
  folder: string;
  forProject: boolean;
  /** The command line that installs it here, for messages. */
  installCommand: string;
}

/** The text of each file, by its path from the adapter's folder. An object is written as JSON. */
export type Files = Record<string, string | object>;

/** What `install` and `doctor` need to know of an agent host. */
export interface Host {
  name: string;
  /** It loads a project's files without asking. */
  trustsEveryFolder?: boolean;
  /** The adapter's own folder, as an absolute path. `install` replaces and removes it whole. */
  folder(forProject: boolean): string;
  /** They reach Wakeful through launcher.ts or loader.ts, and hold no path of Node or Wakeful themselves. */
  files(target: Target): Files;
  /** For a host that loads no folder: a file outside ours, by its absolute path. Its text must include `WRITTEN_BY`. */
  outsideFile?(target: Target): { path: string; text: string };
  /** For a host that must be told of the adapter in a file of its own. */
  config?: ConfigEdit;
  /** For `doctor`: what keeps an installed adapter from acting, such as a setting of the host's. */
  check?(target: Target): Problem[] | Promise<Problem[]>;
  /** What the user must still do or know, printed after an install. */
  advice?(target: Target): string | undefined;
}

/** `Saved` is what `undo` needs to give the file back as it was. It is kept as JSON in the adapter's folder. */
export interface ConfigEdit<Saved = unknown> {
  /** Runs after the files are written. `earlier` is what the last install saved. Throws a `Failure` if it cannot. */
  edit(target: Target, earlier: Saved | undefined): Saved | Promise<Saved>;
  /** Runs before the files are removed. */
  undo(target: Target, saved: Saved | undefined): void | Promise<void>;
  /** Why the edit no longer holds, if it does not. Installing again must mend that. */
  check(target: Target): string | undefined | Promise<string | undefined>;
}

/** Marks a file as ours to replace or remove. */
export const WRITTEN_BY = 'Written by "wakeful install"';

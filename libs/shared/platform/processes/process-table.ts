import { Failure } from '../errors/failure.ts';
import { darwinTable } from './darwin-table.ts';
import { linuxTable } from './linux-table.ts';

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  session: number;
  /** Opaque. With the pid and the boot, it tells a process from any later one that gets the same pid. */
  startTime: string;
  /** It has ended, and its parent has not yet collected it. */
  zombie: boolean;
}

/** What a process has inherited that tells which watch started it. */
export interface Marks {
  /** Undefined if its environment has none, or cannot be read. */
  watchId: string | undefined;
  pipes: string[];
}

export interface ProcessTable {
  bootId(): string;
  find(pid: number): ProcessEntry | undefined;
  list(): Promise<ProcessEntry[]>;
  /** A number that is no smaller for a process that began later. */
  startOrder(startTime: string): number;
  /** A process that cannot be read just now is left out. */
  marksOf(pids: number[]): Promise<Map<number, Marks>>;
  /** The names of the watches' pipes that are its stdout or stderr. Only Linux gives them. */
  pipesOf(pid: number): string[];
  /** Its command line. macOS does not tell a space in an argument from one between two. */
  argumentsOf(pid: number): string[];
  /** As `NAME=value`, from its start. macOS does not tell " B=" in a value from the next variable. */
  environmentOf(pid: number): string[];
}

export function processTable(platform: NodeJS.Platform = process.platform): ProcessTable {
  if (platform === 'linux') return linuxTable;
  if (platform === 'darwin') return darwinTable;
  throw new Failure('Wakeful runs on Linux and macOS. On Windows, run it inside WSL.');
}

/** Something that is wrong, or with `isNote` only worth knowing. */
export interface Problem {
  text: string;
  /** The command line that mends it. */
  fix?: string;
  isNote?: boolean;
}

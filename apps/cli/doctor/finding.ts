/** A fault keeps a run from working, or from being guarded. A note is only worth knowing. */
export type Finding =
  | { state: 'ok'; text: string; fix?: undefined }
  | { state: 'note'; text: string; fix?: string }
  | { state: 'fault'; text: string; fix: string };

/** What a host's own check reports: a fault, or with `isNote` a note. */
export interface Problem {
  text: string;
  /** For a fault, the default is to install again. */
  fix?: string;
  isNote?: boolean;
}

export function ok(text: string): Finding {
  return { state: 'ok', text };
}

export function note(text: string, fix?: string): Finding {
  return { state: 'note', text, fix };
}

/** `fix` is the command line that mends it. What only the user knows goes in angle brackets. */
export function fault(text: string, fix: string): Finding {
  return { state: 'fault', text, fix };
}

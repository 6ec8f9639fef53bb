const WITHOUT_ERROR: Record<string, string> = {
  exited: 'The command exited with code 0.',
  matched: 'The last line matched "until".',
  source_ended: 'The process of "while_pid" ended, so the command was stopped.',
};

/** One sentence on why a watch ended, from its terminal wake or its projection. */
export function describeEnding({ state, error }: { state: string; error?: { message: string } | null }): string {
  return error?.message ?? WITHOUT_ERROR[state] ?? 'It reported no error.';
}

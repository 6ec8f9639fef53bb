/** A reason not to start, with its remedy. It is shown as one line. */
export class Failure extends Error {}

/** All of an error that may be logged. Its other fields can hold a token, or a whole prompt with its wakes. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

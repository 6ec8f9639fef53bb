/** A failure that whoever runs Wakeful can mend. Its message is one line, and says how. */
export class Failure extends Error {
  override name = 'Failure';
}

/** Stored state that this version must not touch: it is damaged, or of a newer format. */
export class UnreadableState extends Failure {
  override name = 'UnreadableState';

  /** The usual remedy is for what cannot be made again. */
  constructor(
    where: string,
    format?: { found: unknown; known: number },
    remedy = 'Restore it from a backup, or remove it to start afresh.',
  ) {
    super(
      typeof format?.found === 'number' && format.found > format.known
        ? `${where} has format ${format.found}, and this version reads format ${format.known}. It was left as it is. Upgrade Wakeful.`
        : `${where} is damaged. It was left as it is. ${remedy}`,
    );
  }
}

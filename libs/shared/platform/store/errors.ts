import { Failure } from '../errors/failure.ts';
import { isFullDisk } from '../errors/shortage.ts';
import { errorMessage } from '../errors/system-error.ts';

export const FULL_DISK =
  "The disk that holds Wakeful's data is full, so Redis refuses writes. Running watches go on, and their wakes wait. " +
  'Free some space, and Wakeful recovers by itself.';

/** Redis refused, or gave no answer. After an outage it is not known whether the operation took effect. */
export class StoreUnavailable extends Failure {
  override name = 'StoreUnavailable';

  /** False when Redis is there and refused, as it does when it is out of memory or disk. */
  readonly isOutage: boolean;
  readonly isFullDisk: boolean;

  /** `cause` is an error from ioredis, or the words of a refusal. */
  constructor(cause: unknown) {
    const wasCut = cause instanceof Error && cause.name === 'MaxRetriesPerRequestError';
    super(`Redis: ${wasCut ? 'The connection was lost.' : errorMessage(cause)}`);
    this.isOutage = cause instanceof Error && cause.name !== 'ReplyError';
    this.isFullDisk = isFullDisk(cause);
  }
}

export function isOutage(error: unknown): boolean {
  return error instanceof StoreUnavailable && error.isOutage;
}

/** For a check that expects refusals, and must not take a lost connection for an answer. */
export function throwIfOutage(cause: unknown): void {
  const failure = new StoreUnavailable(cause);
  if (failure.isOutage) throw failure;
}

export function isRefusal(error: unknown): boolean {
  return error instanceof StoreUnavailable && !error.isOutage;
}

export function isStoreDiskFull(error: unknown): boolean {
  return error instanceof StoreUnavailable && error.isFullDisk;
}

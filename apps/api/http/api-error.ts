import type { Context } from 'hono';
import type { Problem } from '../../../libs/shared/contract/fields.ts';
import { HOST_AWAY } from '../../../libs/shared/conversations/stored-conversations.ts';
import { UnreadableState } from '../../../libs/shared/platform/errors/failure.ts';
import type { Logger } from '../../../libs/shared/platform/logging/logger.ts';
import { FULL_DISK, StoreUnavailable } from '../../../libs/shared/platform/store/errors.ts';
import { logStoreError } from '../../../libs/shared/platform/store/retry.ts';

const STATUS = {
  invalid_request: 400,
  monitor_invalid: 400,
  workdir_not_found: 400,
  workdir_denied: 400,
  unauthorized: 401,
  conversation_ended: 401,
  forbidden: 403,
  monitor_denied: 403,
  foreign_host: 403,
  foreign_origin: 403,
  not_found: 404,
  monitor_not_found: 404,
  conversation_not_found: 404,
  delivery_not_found: 404,
  read_only: 405,
  monitor_disabled: 409,
  monitor_unsupported_channel: 409,
  monitor_chain_depth_exceeded: 409,
  idempotency_conflict: 409,
  machine_fixed: 409,
  conversation_terminated: 409,
  monitor_ended: 409,
  stdin_closed: 409,
  sandbox_changed: 409,
  monitor_exists: 409,
  monitor_unusable: 409,
  body_too_large: 413,
  monitor_capacity: 429,
  monitor_conversation_capacity: 429,
  stdin_full: 429,
  internal_error: 500,
  machine_unavailable: 503,
  sandbox_unavailable: 503,
  monitor_spawn_failed: 503,
  monitor_store_error: 503,
  store_unavailable: 503,
  state_unreadable: 503,
  search_timeout: 503,
} as const;

export type ErrorCode = keyof typeof STATUS;

/** An answer of `{"error":{"code","message"}}`. The message says what to do next. */
export class ApiError extends Error {
  readonly code: string;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }

  /** For a refusal that a script or a watcher made. */
  static from({ code, message }: Problem): ApiError {
    return new ApiError(code as ErrorCode, message);
  }
}

export function conversationAway(): ApiError {
  return new ApiError(HOST_AWAY.code, HOST_AWAY.message);
}

export function conversationEnded(): ApiError {
  return new ApiError('conversation_ended', 'The conversation has ended. Open it again, and use its new token.');
}

export function noSuchWatch(): ApiError {
  return new ApiError('monitor_not_found', 'There is no such watch. Check its id against the list of watches.');
}

/** Gives any error its code, and logs those that are not the caller's doing. */
export function explain(error: unknown, log: Logger, whenStoreFails: ErrorCode = 'store_unavailable'): ApiError {
  if (error instanceof ApiError) return error;

  logStoreError(log, error, 'A request failed');
  if (error instanceof UnreadableState) return new ApiError('state_unreadable', error.message);
  if (error instanceof StoreUnavailable) {
    if (error.isFullDisk) return new ApiError(whenStoreFails, FULL_DISK);

    const cause = error.isOutage ? 'is not answering' : "refused the request; the service's log has the cause";
    return new ApiError(whenStoreFails, `Redis ${cause}. Try again shortly.`);
  }
  return new ApiError('internal_error', "Wakeful failed to handle this. The service's log has the cause.");
}

export function answerWith(c: Context, { code, message }: ApiError): Response {
  const status = STATUS[code as ErrorCode] ?? 503;
  if (status === 401 && !c.res.headers.has('www-authenticate')) c.header('www-authenticate', 'Bearer');
  if (status === 503) c.header('retry-after', '1');
  return c.json({ error: { code, message } }, status);
}

import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { ApiError } from './api-error.ts';

const MAX_BODY_BYTES = 1_048_576;

const limitChunks = bodyLimit({
  maxSize: MAX_BODY_BYTES,
  onError(c) {
    c.header('connection', 'close');
    throw tooLarge();
  },
});

/**
 * Hono's own limit opens the body as a stream. The server then cannot discard what a refusal leaves unread, and drops
 * the connection under the client's next request. So that is used only where no length is declared.
 */
export const limitBody: MiddlewareHandler = (c, next) => {
  if (c.req.header('transfer-encoding')) return limitChunks(c, next);
  if (Number(c.req.header('content-length')) > MAX_BODY_BYTES) throw tooLarge();
  return next();
};

function tooLarge(): ApiError {
  return new ApiError('body_too_large', `The body is over the limit of ${MAX_BODY_BYTES} bytes (1 MiB). Send less.`);
}

import { destination, type Logger, levels, pino } from 'pino';
import { Failure } from '../errors/failure.ts';
import { errorCode, errorMessage } from '../errors/system-error.ts';

export type { Logger };

/** JSON lines, to stderr or to a file. */
export function createLogger(file?: string): Logger {
  const level = process.env.WAKEFUL_LOG_LEVEL || 'info';
  const known = [...Object.keys(levels.values), 'silent'];
  if (!known.includes(level)) throw new Failure(`WAKEFUL_LOG_LEVEL must be one of ${known.join(', ')}.`);

  return pino(
    { level, base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime, serializers: { err: describe } },
    destination({ dest: file ?? 2, sync: true, mode: 0o600 }),
  );
}

// Errors from spawn and from Redis carry their arguments as properties, so only these three are ever logged.
function describe(error: unknown): object {
  return {
    message: errorMessage(error),
    code: errorCode(error),
    stack: error instanceof Error && !(error instanceof Failure) ? error.stack : undefined,
  };
}

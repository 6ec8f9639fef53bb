import { destination, pino, stdTimeFunctions } from 'pino';

export const log = pino({ base: null, timestamp: stdTimeFunctions.isoTime }, destination({ dest: 2, sync: true }));

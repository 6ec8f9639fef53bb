import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import type { Home } from '../../../libs/shared/platform/home/home.ts';
import type { Lock } from '../../../libs/shared/platform/home/lock.ts';
import type { Logger } from '../../../libs/shared/platform/logging/logger.ts';
import { RESTING_MS } from '../../../libs/shared/platform/time/pace.ts';
import { repeat } from '../../../libs/shared/platform/time/repeat.ts';
import type { Lifetime } from './lifetime.ts';

/** Stops a service whose lock has gone from its home. Nobody could find it, and a second could start beside it. */
export function stopIfHomeIsLost(home: Home, lock: Lock, { signal, stop }: Lifetime, log: Logger): void {
  void repeat(RESTING_MS, signal, async () => {
    try {
      if (!lock.isLost()) return;
      stop(new Failure(`${home.folder}, or the lock in it, was deleted or moved. Wakeful has ended its watches.`));
    } catch (error) {
      log.warn({ err: error }, 'Could not check the home folder');
    }
  });
}

import type { FindService, Service } from './find-service.ts';
import { unlessAborted } from './waiting.ts';

interface Search {
  found: Promise<Service>;
  stop: AbortController;
  askers: number;
}

/** A search costs a process, and in an outage every conversation makes them. One is stopped when nobody waits for it. */
export function shareSearches(find: FindService): FindService {
  const searches = new Map<boolean, Search>();

  return async ({ mayStart, signal }) => {
    signal.throwIfAborted();
    const stop = new AbortController();
    const search = searches.get(mayStart) ?? { found: find({ mayStart, signal: stop.signal }), stop, askers: 0 };
    searches.set(mayStart, search);

    search.askers++;
    try {
      return await unlessAborted(signal, search.found);
    } finally {
      if (--search.askers === 0) {
        searches.delete(mayStart);
        search.stop.abort();
      }
    }
  };
}

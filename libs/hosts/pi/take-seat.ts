import { childSeat } from './child-seat.ts';
import type { Context } from './pi-api.ts';
import { type RootOptions, rootSeat } from './root-seat.ts';
import type { Address, Seat } from './seat.ts';

const PARENT = 'WAKEFUL_PI_PARENT';

/** A headless pi that a connected one started is its sub-agent. Any other is the root of a conversation. */
export function takeSeat({ mode }: Context, options: RootOptions): Seat {
  const inherited = process.env[PARENT];
  const parent: (Address & { pid: number }) | undefined = inherited ? JSON.parse(inherited) : undefined;
  const isChild = parent !== undefined && parent.pid !== process.pid && mode !== 'tui';

  const seat = isChild ? childSeat(parent, options) : rootSeat(options);
  process.env[PARENT] = JSON.stringify({ ...seat.address, pid: process.pid });

  return {
    ...seat,
    leave(closing) {
      if (inherited) process.env[PARENT] = inherited;
      else delete process.env[PARENT];
      return seat.leave(closing);
    },
  };
}

import type { ActionOutcome, MonitorAction } from '../contract/monitors.ts';
import { isDelivered, type Outcome } from '../deliveries/delivery-state.ts';

/** As a monitor remembers it. */
export type RememberedAction = MonitorAction & { directiveId?: string };

/** Whether its agent was told, as far as is known when it is taken. A gate's answer is the telling. */
export function firstOutcomeOf({ kind, shadow, lastLook, directiveId }: RememberedAction): ActionOutcome {
  if (shadow || lastLook) return 'recorded';
  if (directiveId) return 'pending';
  return kind === 'deny' || kind === 'ask' ? 'delivered' : 'recorded';
}

export function outcomeOfDirective(outcome: Outcome): ActionOutcome {
  if (isDelivered(outcome)) return 'delivered';
  return outcome === 'unknown' ? 'unknown' : 'lost';
}

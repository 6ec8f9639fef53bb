import type { Monitor, MonitorChange } from '../../../libs/shared/contract/monitors.ts';
import { checkDefinition, type Definition } from '../../../libs/shared/monitors/definition.ts';
import { MAX_MONITORS } from '../../../libs/shared/monitors/resolve.ts';
import { ApiError } from '../http/api-error.ts';

/** The tree monitors of one conversation, or those that every conversation gets. */
export interface MonitorScope {
  list(): Promise<Monitor[]>;
  register(definition: Definition): Promise<Monitor>;
  change(name: string, change: MonitorChange): Promise<Monitor>;
  setPaused(name: string, paused: boolean): Promise<Monitor>;
  /** Gives the monitor that was torn down. */
  remove(name: string): Promise<Monitor>;
}

export function sound(input: unknown): Definition {
  const checked = checkDefinition(input);
  if (!checked.ok) throw new ApiError('invalid_request', checked.problem);
  return checked.value;
}

export function named<T extends { name: string }>(items: T[], name: string): T {
  const found = items.find((item) => item.name === name);
  if (found) return found;
  throw new ApiError('monitor_not_found', 'There is no such tree monitor here. Check its name against the list.');
}

export function expectRoomFor({ name }: Definition, registered: Definition[]): void {
  if (registered.some((other) => other.name === name)) {
    throw new ApiError('monitor_exists', `"${name}" is already registered. Change it with PUT, or delete it first.`);
  }
  if (registered.length >= MAX_MONITORS) {
    throw new ApiError('monitor_capacity', `${MAX_MONITORS} tree monitors are registered here. Delete one first.`);
  }
}

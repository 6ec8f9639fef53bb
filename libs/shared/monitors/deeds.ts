import type { Directive, DirectiveKind } from '../contract/deliveries.ts';
import type { MonitorAction } from '../contract/monitors.ts';
import { conversationPlaces } from '../conversations/places.ts';
import { newDirectiveId } from '../platform/crypto/ids.ts';
import type { Seal } from '../platform/crypto/seal.ts';
import { fingerprintOf } from '../tree/kept-text.ts';
import { ROOT } from '../tree/tree.ts';
import { firstOutcomeOf, type RememberedAction } from './action-outcome.ts';
import type { Definition } from './definition.ts';
import { emptyMemory, type Memory } from './memory.ts';
import type { Deeds, NewDirective } from './monitor-events.ts';
import type { MonitorRecord } from './monitor-record.ts';
import { monitorPlaces } from './places.ts';

export interface Decided {
  monitor: MonitorRecord;
  definition: Definition;
  actions: MonitorAction[];
  /** As it should be afterwards. */
  memory: Memory;
  /** A conversation that is held already is not held again. */
  isHeld?: boolean;
}

export function memoryOf(seal: Seal, { id, sealedMemory }: MonitorRecord): Memory {
  return sealedMemory ? seal.mustOpen(monitorPlaces.memory(id), sealedMemory) : emptyMemory();
}

/** Turns a monitor's actions into what the store does about them. A shadow's are only remembered and counted. */
export function deedsOf(seal: Seal, { monitor, definition, isHeld, ...decided }: Decided): Deeds {
  const { id, name, conversation: uid } = monitor;
  const actions = definition.shadow ? [] : decided.actions;
  const ofKind = (...kinds: string[]): MonitorAction[] => actions.filter(({ kind }) => kinds.includes(kind));
  const [ending] = ofKind('terminate');
  const [hold] = isHeld ? [] : ofKind('hold');

  const directives = new Map<MonitorAction, NewDirective>();
  for (const action of ofKind('inject', 'interrupt', 'terminate')) {
    const { kind, agentId, message, priority, exception } = action;
    const body = { monitor: name, message, priority, exception };
    directives.set(action, sealDirective(seal, kind as DirectiveKind, agentId, body));
  }
  if (hold) {
    const { message, priority, exception } = hold;
    const body = { monitor: name, message, priority, exception, held: true };
    directives.set(hold, { ...sealDirective(seal, 'interrupt', ROOT, body), isHold: true });
  }

  const withDirective = (action: RememberedAction): RememberedAction =>
    directives.has(action) && !action.lastLook ? { ...action, directiveId: directives.get(action)?.id } : action;
  const memory = { ...decided.memory, actions: decided.memory.actions.map(withDirective) };
  const exceptionName = definition['exception-structure']?.name;

  return {
    sealedMemory:
      fingerprintOf(memory) === fingerprintOf(memoryOf(seal, monitor))
        ? undefined
        : seal.close(monitorPlaces.memory(id), memory),
    directives: [...directives.values()],
    notes: decided.actions.map(withDirective).map((action) => ({
      kind: action.kind,
      monitor: name,
      outcome: firstOutcomeOf(action),
      shadow: action.shadow || undefined,
      exception: action.kind === 'terminate' ? exceptionName : undefined,
      directiveId: action.directiveId,
    })),
    sealedResult:
      ending &&
      seal.close(conversationPlaces.result(uid), {
        monitor: name,
        name: exceptionName ?? '',
        message: ending.message,
        exception: ending.exception ?? {},
      }),
    sealedHold: hold && seal.close(conversationPlaces.hold(uid), { monitor: name, message: hold.message }),
    notifications: ofKind('notify').map(({ message }) => sealNotification(seal, id, 'notify', message)),
    counts: { denials: ofKind('deny', 'ask').length, shadowActions: decided.actions.length - actions.length },
  };
}

export function sealDirective(seal: Seal, kind: DirectiveKind, agentId: string, body: Directive): NewDirective {
  const id = newDirectiveId();
  return {
    id,
    kind,
    agentId,
    isUrgent: body.priority === 'high',
    sealed: seal.close(monitorPlaces.directive(id), body),
  };
}

export function sealNotification(
  seal: Seal,
  monitorId: string,
  kind: 'notify' | 'deny',
  message: string,
): NonNullable<Deeds['notifications']>[number] {
  return { kind, sealed: seal.close(monitorPlaces.error(monitorId), { code: kind, message }) };
}

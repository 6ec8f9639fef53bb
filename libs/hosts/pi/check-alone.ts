import { whileHeld } from '../../client/gate-rules.ts';
import type { Guards } from '../../client/index.ts';
import type { Call, Verdict } from '../core/checks.ts';
import { answerAlone } from '../core/gates.ts';

const NO_ROOT = 'The pi that started this one has gone, or does not answer.';

export function hasClosedGate(guards: Guards | undefined): boolean {
  return (
    guards?.items.some(({ gate, shadow }) => gate?.before === 'tool' && gate.fail === 'closed' && !shadow) ?? false
  );
}

/**
 * For a sub-agent without its root, by the guards that it last heard of. One that never reached its root knows only
 * whether there was a closed gate, and so must take every call for one that the gate would stop.
 */
export function checkAlone({ name, input, callId }: Call, guards: Guards | undefined, isGated: boolean): Verdict {
  if (!guards) {
    const reason = `This call was not run, since its gates cannot be asked. ${NO_ROOT}`;
    return isGated ? { runs: false, reason } : { runs: true, approved: false };
  }
  if (guards.hold) return { runs: false, reason: whileHeld(guards.hold).message ?? '', hold: guards.hold };

  const request = { before: 'tool', callId, tool: name, input } as const;
  const { decision, monitor, message } = answerAlone({ ...guards, attended: false }, request, new Error(NO_ROOT));
  if (decision === 'pass') return { runs: true, approved: false };
  return { runs: false, reason: `The monitor "${monitor}" denied this call, so it was not run. ${message}` };
}

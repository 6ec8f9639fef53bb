// The sandbox that Codex sends along with a call can be the one from before the user's last change. Its rollout has
// the one that a turn's shell really gets.

import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';

const limitsSchema = z.object({
  cwd: z.string(),
  approval_policy: z.unknown(),
  permission_profile: z.looseObject({ type: z.string() }),
});

export type Limits = z.output<typeof limitsSchema>;

/** Follows what a thread's shell may do. */
export class TurnLimits {
  #turnId: unknown;
  #limits: Limits | undefined;
  #isChanging = false;

  note(type: unknown, payload: Record<string, unknown>): void {
    if (type === 'turn_context') {
      [this.#turnId, this.#limits, this.#isChanging] = [payload.turn_id, limitsSchema.safeParse(payload).data, false];
    } else if (payload.type === 'thread_settings_applied') {
      const { permission_profile: profile } = Object(payload.thread_settings);
      this.#isChanging = !isDeepStrictEqual(profile, this.#limits?.permission_profile);
    }
  }

  /** Throws if they are not known for sure. */
  of(turnId: string | undefined): Limits {
    if (!this.#limits || this.#turnId !== turnId) {
      throw new Error('Codex has not recorded what sandbox its shell has, so nothing was run.');
    }
    if (this.#isChanging) {
      throw new Error("The user has changed Codex's permissions, so nothing was run. Try again in your next turn.");
    }
    return this.#limits;
  }
}

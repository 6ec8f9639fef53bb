import { existsSync } from 'node:fs';
import { OperatorClient, type Status, WakefulError } from '../../../libs/client/index.ts';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import type { Home } from '../../../libs/shared/platform/home/home.ts';
import { access, ownToken, type Target } from '../service/locate.ts';

const TIMEOUT_MS = 5_000;

export interface Answer {
  status: Status;
  operator: OperatorClient;
}

/** Never rejects. It has the token that any other command in this shell would have. */
export async function askService(home: Home, target: Target): Promise<Answer | Error> {
  const derive = (): string => {
    // A secret that was made now would be no running service's.
    if (process.env.WAKEFUL_SECRET || existsSync(home.secret)) return ownToken(home, 'operator');
    throw new Failure(`There is no secret in ${home.folder}, so no token for ${target.url}.`);
  };

  try {
    const operator = new OperatorClient({ ...access(target, derive), timeoutMs: TIMEOUT_MS });
    const status = await operator.getStatus();
    if (status.parts?.redis) return { status, operator };

    const message = `${target.url} does not answer as Wakeful does. Check the address.`;
    return new WakefulError({ code: 'unexpected_answer', message });
  } catch (error) {
    return error as Error;
  }
}

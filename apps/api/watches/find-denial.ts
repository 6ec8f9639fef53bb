import type { Backend } from '../../../libs/shared/backend/backend.ts';
import type { Problem } from '../../../libs/shared/contract/fields.ts';
import { environmentSecrets } from '../../../libs/shared/redaction/environment-secrets.ts';
import { hasStarted } from '../../../libs/shared/watches/starts.ts';
import type { Gatekeeper, StartFacts } from '../gates/gatekeeper.ts';
import type { Start } from './start-watch.ts';

interface OwnCall {
  uid: string;
  tool: 'Monitor' | 'MonitorInput';
  input: object;
  origin: { agentId: string; approved?: boolean };
}

/** Asks the gates about a request, as about any call to its tool. Its host may not have. */
export async function findDenial(
  gatekeeper: Gatekeeper,
  { uid, tool, input, origin }: OwnCall,
  facts: StartFacts,
): Promise<Problem | undefined> {
  const call = { before: 'tool', callId: 'start', tool, input, agentId: origin.agentId } as const;
  const { decision, monitor, message } = await gatekeeper.ask(uid, call, facts);
  if (decision === 'pass' || (decision === 'ask' && origin.approved)) return undefined;

  const what = tool === 'Monitor' ? 'this command' : 'this input';
  const verdict = decision === 'ask' ? `needs a person to agree to ${what}, and none has` : `has denied ${what}`;
  return { code: 'monitor_denied', message: `The monitor "${monitor}" ${verdict}. ${message}` };
}

/** A repeated request starts nothing, and is not asked about. */
export function findStartDenial(
  { store, keyring }: Backend,
  gatekeeper: Gatekeeper,
  { conversation: { uid }, request, idempotencyKey }: Start,
): Promise<Problem | undefined> {
  const { origin, env = {}, secrets = [], sandbox: _sandbox, ...input } = request;

  return findDenial(
    gatekeeper,
    { uid, tool: 'Monitor', input, origin },
    {
      secrets: () => [...secrets, ...environmentSecrets(env)],
      isRepeat: async () => idempotencyKey !== undefined && hasStarted(store, uid, keyring.fingerprint(idempotencyKey)),
    },
  );
}

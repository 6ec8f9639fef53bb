import type { Backend } from '../../../libs/shared/backend/backend.ts';
import type { Problem } from '../../../libs/shared/contract/fields.ts';
import type { LinePatterns } from '../../../libs/shared/contract/line-patterns.ts';
import { DEFAULT_TIMEOUT_MS } from '../../../libs/shared/contract/tools.ts';
import type { CheckedStartRequest, StartReceipt } from '../../../libs/shared/contract/watches.ts';
import { conversationOf } from '../../../libs/shared/conversations/conversation-of.ts';
import type { ConversationRecord } from '../../../libs/shared/conversations/conversation-record.ts';
import { newWatchId } from '../../../libs/shared/platform/crypto/ids.ts';
import { FULL_DISK, isOutage, StoreUnavailable } from '../../../libs/shared/platform/store/errors.ts';
import type { Store } from '../../../libs/shared/platform/store/store.ts';
import { secretsToHide } from '../../../libs/shared/redaction/secrets-to-hide.ts';
import type { StartOrder } from '../../../libs/shared/watches/places.ts';
import { watchPlaces } from '../../../libs/shared/watches/places.ts';
import type { Admission, StartResult } from '../../../libs/shared/watches/starts.ts';
import { admitStart, checkStart, queueStart } from '../../../libs/shared/watches/starts.ts';
import { isAnnounced } from '../../../libs/shared/watches/watch-record.ts';
import { ApiError } from '../http/api-error.ts';
import type { Topics } from '../topics.ts';
import { grant, startRefusal } from './admission.ts';
import { publicDescription } from './description.ts';
import { startNotes } from './notes.ts';
import { receiptOf } from './projection.ts';

const RECHECK_MS = 250;
// How long past a start's deadline Redis is still asked what became of it.
const LAST_CHANCE_MS = 1_000;

const OWN_ENDINGS = ['exited', 'matched'];

const IN_DOUBT =
  'The command will not start later, but may have started: ' +
  'repeat the request with the same Idempotency-Key, or list the watches.';

export interface Start {
  conversation: ConversationRecord;
  request: CheckedStartRequest;
  idempotencyKey?: string;
  /** Present if a gate or a hold stops it. */
  denial?: Problem;
}

/** Enqueues a start and waits for its watcher. It refuses only once the command can no longer begin. */
export async function startWatch(backend: Backend, topics: Topics, start: Start): Promise<StartReceipt> {
  const { store, textSeal } = backend;
  const { admission, order } = prepare(backend, start);

  const admitted = await admitStart(store, admission).catch((error: unknown) => {
    if (isOutage(error)) return undefined;
    throw error;
  });
  if (admitted && 'refusal' in admitted) throw ApiError.from(admitted.refusal);

  // A repeated request may find that the first was admitted and never queued, and then does that for it.
  const { id, startBy } = admitted?.watch ?? admission.watch;
  const sealed = textSeal.close(watchPlaces.start(id), { ...order, startBy });
  const result = await awaitStart(store, topics, { id, startBy, sealed, admitted });
  if ('refusal' in result) throw ApiError.from(result.refusal);

  // A quick command's ending is news for its terminal wake. Only a repeated request is told of it here.
  const notes = startNotes(backend.config.monitors, start.request, result.watch.policy);
  const receipt = { ...receiptOf(result.watch), notes };
  return id === admission.watch.id && OWN_ENDINGS.includes(receipt.state) ? { ...receipt, state: 'running' } : receipt;
}

/** Queues a start that has been admitted, and waits until it is announced or refused. Redis may be away meanwhile. */
async function awaitStart(
  store: Store,
  topics: Topics,
  { id, startBy, sealed, admitted }: { id: string; startBy: number; sealed: string; admitted?: StartResult },
): Promise<StartResult> {
  let known = admitted;
  let isQueued = false;
  let cause = 'Redis stopped answering.';

  const check = async (): Promise<StartResult | undefined> => {
    const result = known ?? (await checkStart(store, id));
    known = undefined;
    if ('refusal' in result || isAnnounced(result.watch)) return result;

    if (!isQueued && result.watch.phase === 'admitted') await queueStart(store, result.watch, sealed);
    isQueued = true;
    return undefined;
  };

  const wait = { withinMs: startBy - store.clock.now().wallMs + LAST_CHANCE_MS, recheckMs: RECHECK_MS };
  const result = await topics.waitFor(id, wait, () =>
    check().catch((error: unknown) => {
      if (!(error instanceof StoreUnavailable)) throw error;
      if (error.isFullDisk) cause = FULL_DISK;
      return undefined;
    }),
  );
  if (!result) throw new ApiError('monitor_store_error', `${cause} ${IN_DOUBT}`);
  return result;
}

function prepare(backend: Backend, start: Start): { admission: Admission; order: StartOrder } {
  const { config, store, keyring, durableSeal, ownSecrets } = backend;
  const { request, idempotencyKey } = start;
  const { origin, env, secrets } = request;
  const conversation = conversationOf(start.conversation, durableSeal);

  const id = newWatchId();
  const policy = grant(config.monitors, request);
  const startBy = store.clock.now().wallMs + config.machine.startTimeoutMs;
  const order: StartOrder = {
    conversationId: conversation.id,
    description: publicDescription(request.description, secretsToHide({ config, ownSecrets }, request)),
    command: request.command,
    workdir: request.workdir,
    workspace: conversation.workspace ?? undefined,
    env,
    secrets,
    pty: request.pty,
    opensStdin: request.stdin === 'open',
    whilePid: request.while_pid,
    patterns: patternsOf(request),
    sandbox: { service: config.sandbox, conversation: conversation.sandbox, host: request.sandbox },
    policy,
    startBy,
  };

  const watch = {
    id,
    conversation: start.conversation.uid,
    description: order.description,
    agentId: origin.agentId,
    chainDepth: origin.chainDepth,
    policy,
    startBy,
    hostSandbox: request.sandbox && keyring.fingerprint(JSON.stringify(request.sandbox)),
    idempotency:
      idempotencyKey === undefined
        ? undefined
        : { key: keyring.fingerprint(idempotencyKey), request: keyring.fingerprint(toolArgumentsOf(request)) },
  };
  const refusal = startRefusal(config, conversation, origin.chainDepth) ?? start.denial;
  return { admission: { watch, refusal, maxPerConversation: config.monitors.maxActivePerConversation }, order };
}

function patternsOf(request: CheckedStartRequest): LinePatterns {
  const { match, ignore, until, before_lines: before = 0, after_lines: after = 0 } = request;
  return { match, ignore, until, context: before + after > 0 ? { before, after } : undefined };
}

/** Equal for two requests that ask for the same, whether or not they name a default. */
function toolArgumentsOf(request: CheckedStartRequest): string {
  const { origin: _origin, env: _env, secrets: _secrets, sandbox: _sandbox, command, description, ...others } = request;
  const { timeout_ms, durable, before_lines: _before, after_lines: _after, stdin, ...rest } = others;

  return JSON.stringify({
    command,
    description,
    timeout_ms: timeout_ms ?? (durable ? undefined : DEFAULT_TIMEOUT_MS),
    ...rest,
    durable: durable || undefined,
    context: patternsOf(request).context,
    stdin: stdin === 'open' ? stdin : undefined,
  });
}

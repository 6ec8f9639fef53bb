import { ConversationClient, HostClient, type StartRequest } from '../../../libs/client/index.ts';
import { labelOf } from '../../../libs/hosts/core/label.ts';
import { startRequestSchema } from '../../../libs/shared/contract/watches.ts';
import { randomId } from '../../../libs/shared/platform/crypto/ids.ts';
import { check } from '../../../libs/shared/platform/errors/describe-issues.ts';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { errorCode, errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { findHome, type Home } from '../../../libs/shared/platform/home/home.ts';
import { isRunning } from '../../../libs/shared/platform/processes/identity.ts';
import { access, namedTarget, ownToken, type Target } from '../service/locate.ts';
import { useService } from '../service/transient-service.ts';
import { type Format, printToStderr } from '../terminal/print.ts';
import { onStopSignal } from '../terminal/stop-signals.ts';
import { fetchFromHome, mayComeBack } from '../watch/across-restarts.ts';
import { type Following, followWatch } from '../watch/follow-watch.ts';
import { forwardInput } from '../watch/forward-input.ts';
import { codeForSignal, type Ending, exitCodeFor } from '../watch/show-wake.ts';

// Should this process be killed, its watch is cancelled after this long, unless it is durable.
const LEASE_MS = 30_000;
// How long a last wake, or the end of the conversation, is waited for once the user wants out.
const SHUTDOWN_TIMEOUT_MS = 5_000;

export interface WatchFlags extends Format {
  description?: string;
  timeoutMs?: number;
  persistent?: boolean;
  durable?: boolean;
  workdir?: string;
  wakeOn?: StartRequest['wake_on'];
  dedupe?: StartRequest['dedupe'];
  minWakeIntervalMs?: number;
  match?: string[];
  ignore?: string[];
  until?: string;
  beforeLines?: number;
  afterLines?: number;
  maxWakes?: number;
  stderr?: StartRequest['stderr'];
  idleAfterMs?: number;
  whilePid?: number;
  pty?: boolean;
  stdin?: StartRequest['stdin'];
  machine?: string;
}

interface Session {
  home: Home;
  target: Target;
  request: StartRequest;
  flags: WatchFlags;
  mayRecover(): boolean | Promise<boolean>;
  /** Aborts, with the signal's name, when the user wants out. */
  interrupted: AbortSignal;
}

/** A small agent host with one conversation and one watch. Gives the exit code. */
export async function watch(command: string, flags: WatchFlags): Promise<number> {
  const home = findHome();
  const request = requestFrom(command, flags);

  // Until the service is there, a signal just ends this process, and a transient service then stops by itself.
  const named = namedTarget();
  const serviceUse = named ? undefined : await useService(home);
  const target = named ?? { url: serviceUse?.service.url ?? '', isLocal: true };

  const interruption = new AbortController();
  onStopSignal((signal) => interruption.abort(signal));
  process.stdout.on('error', (error) => {
    // A terminal that has closed may refuse a write before its signal comes.
    interruption.abort(flags.durable && errorCode(error) === 'EIO' ? 'SIGHUP' : 'SIGPIPE');
  });
  // A note that cannot be written, as on a full disk, is no reason to end the command.
  process.stderr.on('error', () => undefined);

  const { signal: interrupted } = interruption;
  const mayRecover = (): boolean | Promise<boolean> =>
    !serviceUse || (flags.durable ? mayComeBack(home) : isRunning(serviceUse.service));
  try {
    const code = await runConversation({ home, target, request, flags, mayRecover, interrupted });
    return interrupted.aborted ? codeForSignal(interrupted.reason) : code;
  } finally {
    await serviceUse?.leave();
  }
}

function requestFrom(command: string, flags: WatchFlags): StartRequest {
  const checked = check(startRequestSchema, {
    command,
    // Never the command itself, since a description is stored readable.
    description: flags.description ?? 'wakeful watch',
    timeout_ms: flags.timeoutMs,
    persistent: flags.persistent,
    durable: flags.durable,
    workdir: flags.workdir,
    wake_on: flags.wakeOn,
    dedupe: flags.dedupe,
    min_wake_interval_ms: flags.minWakeIntervalMs,
    match: flags.match,
    ignore: flags.ignore,
    until: flags.until,
    before_lines: flags.beforeLines,
    after_lines: flags.afterLines,
    max_wakes: flags.maxWakes,
    stderr: flags.stderr,
    idle_after_ms: flags.idleAfterMs,
    while_pid: flags.whilePid,
    pty: flags.pty,
    stdin: flags.stdin,
  });
  if (!checked.ok) throw new Failure(checked.problem);
  return checked.value;
}

async function runConversation(session: Session): Promise<number> {
  const { home, target, request, flags, mayRecover } = session;
  const way = flags.durable && !namedTarget() ? { fetch: fetchFromHome(home) } : {};
  const host = new HostClient({ ...access(target, () => ownToken(home, 'host')), ...way });

  // Another computer has other folders, and is not to be sent this one's secrets.
  const workspace = target.isLocal ? process.cwd() : undefined;
  const env = target.isLocal ? (process.env as Record<string, string>) : undefined;

  const label = labelOf(process.cwd(), 'wakeful watch');
  const settings = { channel: 'cli', label, treeMonitors: false, leaseMs: LEASE_MS, machine: flags.machine, workspace };
  const { id, token } = await host.openConversation(`cli-${randomId()}`, settings);
  // To end the conversation would end a durable watch that is to go on.
  let goesOn = false;
  try {
    const client = new ConversationClient({ url: target.url, token, ...way });
    const { monitor_id: watchId, notes = [] } = await client.startWatch({ ...request, env });
    goesOn = flags.durable === true;

    const ifClosed = goesOn ? ' If this terminal closes it goes on, and "wakeful monitors list" shows it.' : '';
    if (!flags.json) printToStderr(`Watching as ${watchId}. Ctrl-C stops it.${ifClosed}`);
    for (const note of notes) printToStderr(note);

    const resume = goesOn ? (): Promise<unknown> => host.openConversation(id, settings) : undefined;
    const ending = await follow(session, { client, watchId, resume });
    if (!ending) return codeForSignal('SIGHUP');
    goesOn = false;
    return exitCodeFor(ending);
  } catch (error) {
    if (!goesOn || !(await mayRecover())) throw error;
    throw new Failure(`${errorMessage(error)} The command may still be running: see "wakeful status".`);
  } finally {
    if (!goesOn) await endConversation(session, host, id);
  }
}

async function endConversation({ mayRecover }: Session, host: HostClient, id: string): Promise<void> {
  await host.endConversation(id, { signal: AbortSignal.timeout(SHUTDOWN_TIMEOUT_MS) }).catch(async (error: unknown) => {
    if (await mayRecover())
      printToStderr(`The conversation will end with its lease, since it could not be ended: ${errorMessage(error)}`);
  });
}

/** Undefined if the terminal of a durable watch has closed. */
async function follow(
  { flags, mayRecover, interrupted }: Session,
  watch: Pick<Following, 'client' | 'watchId' | 'resume'>,
): Promise<Ending | undefined> {
  const { client, watchId } = watch;
  const hasHungUp = (): boolean => flags.durable === true && interrupted.reason === 'SIGHUP';

  const shutdown = new AbortController();
  const stop = (): void => {
    setTimeout(
      () => shutdown.abort(new Failure('The service did not confirm the stop in time.')),
      SHUTDOWN_TIMEOUT_MS,
    ).unref();
    client.stopWatch(watchId, { signal: shutdown.signal }).catch((error: unknown) => shutdown.abort(error));
  };
  const onInterrupt = (): void => (hasHungUp() ? shutdown.abort() : stop());
  if (interrupted.aborted) onInterrupt();
  else interrupted.addEventListener('abort', onInterrupt);

  const followed = new AbortController();
  if (flags.stdin === 'open') void forwardInput(client, watchId, AbortSignal.any([followed.signal, interrupted]));

  try {
    return await followWatch({ ...watch, json: flags.json, mayRecover, signal: shutdown.signal });
  } catch (error) {
    if (!hasHungUp()) throw error;
    return undefined;
  } finally {
    followed.abort();
  }
}

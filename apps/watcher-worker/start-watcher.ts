import { setMaxListeners } from 'node:events';
import type { Backend } from '../../libs/shared/backend/backend.ts';
import { machineChannel } from '../../libs/shared/conversations/stored-conversations.ts';
import { randomId } from '../../libs/shared/platform/crypto/ids.ts';
import type { Failure } from '../../libs/shared/platform/errors/failure.ts';
import type { Home } from '../../libs/shared/platform/home/home.ts';
import { consume } from '../../libs/shared/platform/redis/consume.ts';
import { subscribe } from '../../libs/shared/platform/redis/subscribe.ts';
import { logStoreError } from '../../libs/shared/platform/store/retry.ts';
import { within } from '../../libs/shared/platform/time/repeat.ts';
import { runChannel, startsQueue } from '../../libs/shared/watches/apply-to-watch.ts';
import { hasDurableWork } from '../../libs/shared/watches/reconcile.ts';
import type { StartJob } from '../../libs/shared/watches/starts.ts';
import { questionChannel } from '../../libs/shared/watches/watcher-questions.ts';
import type { KeeperLink } from './keeper/keeper-link.ts';
import { Lease, NameTaken } from './lease.ts';
import { FileFollower } from './monitor-files/file-follower.ts';
import { OutputReads } from './output/kept/answer-reads.ts';
import { outputFolderOf } from './output/kept/plan-keeping.ts';
import { keepSweepingOutput } from './output/kept/sweep-output.ts';
import type { ProcessManager } from './processes/process-manager.ts';
import { answerQuestion } from './watches/answer-questions.ts';
import { MachineWatches } from './watches/machine-watches.ts';

const CONCURRENT_STARTS = 8;
const STOP_PATIENCE_MS = 3_000;

export interface WatcherOptions {
  machine: string;
  processes: ProcessManager;
  keeper: KeeperLink;
  home: Home;
  /** It cannot go on, and must be stopped. */
  onFatal(failure: Failure): void;
}

export async function startWatcher(backend: Backend, options: WatcherOptions): Promise<{ stop(): Promise<void> }> {
  const { machine, processes, keeper, home, onFatal } = options;
  const { address, log, redis } = backend;

  const run = randomId();
  const stopping = new AbortController();
  const givingUp = new AbortController();
  setMaxListeners(0, givingUp.signal);

  const outputFolder = outputFolderOf(home, machine);
  const reads = new OutputReads(backend, outputFolder);
  const watches = new MachineWatches({
    backend,
    processes,
    keeper,
    home,
    outputFolder,
    run,
    givingUp: givingUp.signal,
  });
  const lease = new Lease(backend, { name: machine, run, ledger: processes.ledgerId }, watches);
  const files = new FileFollower(backend, machine);
  const doubt = (): void => {
    lease.doubt();
    files.doubt();
  };
  const onMessage = (message: string, channel: string): unknown => {
    if (channel === questionChannel(run)) return answerQuestion({ backend, watches, reads }, message);
    return channel === machineChannel(machine) ? files.update(message) : watches.signal(JSON.parse(message));
  };

  const channels = [runChannel(run), questionChannel(run), machineChannel(machine)];
  const signals = await subscribe({ address, log, channels }, { onMessage, onGap: doubt });
  try {
    await lease.take({ takeOver: true });
    const storeKeptNews = await watches.takeOverFromKeeper();
    await lease.reconcile();
    // A batch that the last watcher had stored may have settled since, with nobody to tell.
    void storeKeptNews().then(() => lease.doubt());
  } catch (error) {
    signals.close();
    throw error;
  }
  redis.on('ready', doubt);
  files.start();
  void keepSweepingOutput(backend, outputFolder, stopping.signal);

  const starts = consume<StartJob>(
    { address, log, queue: startsQueue(machine), concurrency: CONCURRENT_STARTS },
    async (job) => {
      if (!stopping.signal.aborted) await watches.start(job);
    },
  );

  const upkeep = backend.store.pace.repeat(stopping.signal, async () => {
    try {
      // While it was taken for lost, it was told of no conversation.
      if ((await lease.keep()) === 'retaken') files.doubt();
      await watches.report();
    } catch (error) {
      if (!(error instanceof NameTaken))
        return logStoreError(log, error, 'Could not renew the lease or report counters');

      // The watcher that has the name has reported them interrupted.
      watches.interruptDurable();
      onFatal(error);
    }
  });

  return {
    async stop() {
      stopping.abort();
      const ended = watches.interruptAll();
      await starts.close();

      // Without Redis the commands are still ended. Their wakes then come from the records, once it is back.
      await within(STOP_PATIENCE_MS, ended);
      // First, since a write that is given up would end a durable command.
      keeper.close({ release: !(await hasDurableWork(backend.store, machine).catch(() => true)) });
      givingUp.abort();
      await Promise.all([ended, upkeep, files.stop()]);

      await lease.leave().catch((error: unknown) => logStoreError(log, error, 'Could not give up the lease'));
      redis.off('ready', doubt);
      signals.close();
      reads.close();
    },
  };
}

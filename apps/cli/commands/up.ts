import { resolve } from 'node:path';
import { errorMessage, unless } from '../../../libs/shared/platform/errors/system-error.ts';
import { findHome, type Home, makePrivateFolder } from '../../../libs/shared/platform/home/home.ts';
import { describeHolder, holdersOf, lock } from '../../../libs/shared/platform/home/lock.ts';
import { createLogger } from '../../../libs/shared/platform/logging/logger.ts';
import { pause } from '../../../libs/shared/platform/time/repeat.ts';
import { detach, HomeInUse, reportToStarter, type Started, thisBuild } from '../service/detach.ts';
import { findKeepers } from '../service/keepers.ts';
import { runUntilStopped } from '../service/lifetime.ts';
import { stopIfHomeIsLost } from '../service/lost-home.ts';
import { refuseIfInOtherNamespace } from '../service/other-namespace.ts';
import { findService, publishService, withdrawService } from '../service/service-file.ts';
import { asArguments, machineOf, openConfigFile, type ServiceFlags } from '../service/settings.ts';
import { untilUnused } from '../service/transient-service.ts';
import { variablesSetFor } from '../service/variables.ts';
import { describeUnattended } from '../terminal/durable-watches.ts';
import { type Format, print, printToStderr } from '../terminal/print.ts';
import { readEnvFile } from '../unit/env-file.ts';
import { reportUnitFailure } from '../unit/start-unit.ts';

const HOME_CHECK_MS = 1_000;

export interface UpFlags extends ServiceFlags, Format {
  detach?: boolean;
  /** This is the process that `--detach` started. */
  background?: boolean;
  transient?: boolean;
  /** systemd or launchd runs this process. */
  managed?: boolean;
}

interface StartupListener {
  logFile?: string;
  onProgress(line: string): void;
  onStarted(started: Started): void;
}

export async function up(flags: UpFlags): Promise<void> {
  const home = findHome();
  const announce = (started: Started, howToStop: string): void =>
    print(
      flags,
      started,
      `Wakeful is running at ${started.url} (pid ${started.pid}, home ${home.folder}). ${howToStop}`,
    );

  if (flags.managed) return serveUnderManager(home, flags);

  // Check before opening the log file, which would belong to the other service.
  if (!flags.background) await refuseIfInOtherNamespace(home);

  if (flags.detach) {
    return announce(await detach(home, asArguments(flags)), 'Stop it with: wakeful down');
  }
  if (!flags.background) {
    return serve(home, flags, {
      onProgress: printToStderr,
      onStarted: (started) => announce(started, 'Ctrl-C stops it.'),
    });
  }

  try {
    await serve(home, flags, {
      logFile: home.log,
      onProgress: (progress) => reportToStarter({ progress }),
      onStarted: (started) => reportToStarter({ started }),
    });
  } catch (error) {
    await reportToStarter({ failure: errorMessage(error), homeInUse: error instanceof HomeInUse });
    throw error;
  }
}

async function serveUnderManager(home: Home, flags: UpFlags): Promise<void> {
  // A service that an agent host started first may run all day. To fail would have this one started again and again.
  while ((await holdersOf(home.serviceLock)).length > 0) await pause(HOME_CHECK_MS);

  try {
    Object.assign(process.env, readEnvFile(home));
    await serve(home, flags, { logFile: home.log, onProgress: printToStderr, onStarted: () => undefined });
  } catch (error) {
    const isTaken = error instanceof HomeInUse;
    if (!isTaken) unless(['ENOENT', 'ENOSPC', 'EDQUOT'], () => reportUnitFailure(home, errorMessage(error)));
    throw error;
  }
}

async function serve(home: Home, flags: UpFlags, { logFile, onProgress, onStarted }: StartupListener): Promise<void> {
  const configFile = openConfigFile(home, flags);
  const { config } = configFile;
  const [cwd, build] = [workingFolder(), thisBuild()];
  const transient = flags.transient ?? false;
  makePrivateFolder(home.folder);
  const log = createLogger(logFile);

  await runUntilStopped(log, async (lifetime) => {
    // Read first: a file that this version cannot read must not be written over.
    const other = findService(home);
    const held = await lock(home.serviceLock);
    if ('heldBy' in held) {
      throw new HomeInUse(
        `Wakeful is already running on ${home.folder} (${describeHolder(held.heldBy)}${other ? `, at ${other.url}` : ''}). ` +
          'Stop it with "wakeful down", or set another WAKEFUL_HOME.',
      );
    }
    lifetime.defer(held.unlock);
    stopIfHomeIsLost(home, held, lifetime, log);
    if (!logFile && !flags.json) lifetime.defer(() => sayWhatGoesOn(home, machineOf(config)));

    // Loaded late, so that `--detach` and a refusal do not pay for it.
    const { startAllRoles } = await import('../service/all-roles.ts');
    const { url, hasWork } = await startAllRoles({ home, configFile, log, lifetime, onProgress });
    const launch = {
      port: flags.port,
      config: flags.config && resolve(flags.config),
      managed: flags.managed,
      cwd,
      build,
      machine: machineOf(config),
      variables: variablesSetFor(config, process.env),
    };
    publishService(home, { url, transient, launch });
    lifetime.defer(() => withdrawService(home));

    onStarted({ url, pid: process.pid });
    if (transient)
      await untilUnused(home, { url, transient, launch }, hasWork, lifetime.signal).then(() => lifetime.stop());
  }).catch((error: unknown) => {
    if (logFile) log.fatal({ err: error }, 'Stopped');
    throw error;
  });
}

/** A service can be started from a folder that has been removed. */
function workingFolder(): string {
  return unless(['ENOENT'], () => process.cwd()) ?? '/';
}

async function sayWhatGoesOn(home: Home, machine: string): Promise<void> {
  const keeper = (await findKeepers(home)).find((one) => one.machine === machine);
  if (keeper && keeper.running.length > 0) printToStderr(describeUnattended([keeper]));
}

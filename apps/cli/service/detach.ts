import { fork } from 'node:child_process';
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import type { Home } from '../../../libs/shared/platform/home/home.ts';
import { OF_NO_WATCH } from '../../../libs/shared/platform/processes/watch-variable.ts';
import { printToStderr } from '../terminal/print.ts';

export const MAIN = fileURLToPath(new URL('../main.js', import.meta.url));

/** Tells this install from another of the same version, and from itself before an upgrade in place. */
export function thisBuild(): string {
  const { ino, mtimeMs } = statSync(MAIN);
  return `${ino} ${mtimeMs} ${MAIN}`;
}

export interface Started {
  url: string;
  pid: number;
}

/** What a detached service tells the command that started it. */
export type Report = { progress: string } | { started: Started } | { failure: string; homeInUse: boolean };

export class HomeInUse extends Failure {}

/** Starts `wakeful up` in the background with these flags, and resolves once it is ready. */
export function detach(home: Home, flags: string[], cwd?: string): Promise<Started> {
  const child = fork(MAIN, ['up', '--background', ...flags], {
    cwd,
    env: { ...process.env, ...OF_NO_WATCH },
    detached: true,
    execArgv: [],
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });

  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', () => reject(new Failure(`The service stopped as it started. See ${home.log}.`)));

    child.on('message', (report: Report) => {
      if ('progress' in report) return printToStderr(report.progress);

      if (child.connected) child.disconnect();
      child.unref();
      if ('started' in report) resolve(report.started);
      else reject(report.homeInUse ? new HomeInUse(report.failure) : new Failure(report.failure));
    });
  });
}

/** From the detached service. Nobody may be listening any more, which is no fault. */
export function reportToStarter(report: Report): Promise<unknown> {
  return new Promise((resolve) => process.send?.(report, resolve) ?? resolve(undefined));
}

import { spawn } from 'node:child_process';
import { OperatorClient } from '../../../libs/client/index.ts';
import { findHome } from '../../../libs/shared/platform/home/home.ts';
import { access, findTarget, namedTarget, ownToken } from '../service/locate.ts';
import { findService } from '../service/service-file.ts';
import { makeLasting, useService } from '../service/transient-service.ts';
import { type Format, print, printToStderr } from '../terminal/print.ts';

/** Prints a link that signs a browser in, and opens it for a person at a terminal. */
export async function openConsole(flags: Format & { open: boolean }): Promise<void> {
  const home = findHome();
  if (!namedTarget() && !findService(home)) {
    // The page needs it after this command has exited.
    makeLasting(home, (await useService(home)).service);
    printToStderr('Started the service. To stop it: wakeful down');
  }

  const target = await findTarget(home);
  const { path, expiresAt } = await new OperatorClient(
    access(target, () => ownToken(home, 'operator')),
  ).createConsoleLink();

  const url = target.url + path;
  print(flags, { url, expiresAt }, url);
  if (flags.json) return;

  printToStderr('This link signs one browser in, within a minute.');
  if (!flags.open || !process.stdout.isTTY) return;

  spawn(process.platform === 'darwin' ? 'open' : 'xdg-open', [url], { detached: true, stdio: 'ignore' })
    .on('error', () => printToStderr('No browser could be started from here, so open it yourself.'))
    .unref();
}

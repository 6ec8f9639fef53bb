import { existsSync } from 'node:fs';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { errorCode } from '../../../libs/shared/platform/errors/system-error.ts';
import { findHome } from '../../../libs/shared/platform/home/home.ts';
import { foreignPath } from '../install/adapter-files.ts';
import { pathsOf, removeAdapter, writeAdapter } from '../install/change-adapter.ts';
import { HOSTS, type HostId } from '../install/hosts.ts';
import { raiseLimits } from '../install/raise-limits.ts';
import { targetOf } from '../install/target.ts';
import { type Format, print, printToStderr } from '../terminal/print.ts';

export async function install(id: HostId, flags: Format & { project?: boolean; remove?: boolean }): Promise<void> {
  const host = await HOSTS[id]();
  const target = targetOf(id, host, flags.project ?? false);
  const path = target.folder;
  const existed = pathsOf(host, target).some(existsSync);

  try {
    const foreign = foreignPath(host, target);
    if (foreign) {
      throw new Failure(`${foreign} was not written by "wakeful install", and was left as it is. Move it away first.`);
    }
    await (flags.remove ? removeAdapter : writeAdapter)(host, target);
  } catch (error) {
    if (!errorCode(error)) throw error;
    throw new Failure(`Cannot change ${path} (${errorCode(error)}). Check who owns the folders above it.`);
  }

  const here = host.trustsEveryFolder ? 'in this folder' : 'in this folder, once it trusts it';
  const scope = flags.project ? here : 'in every folder';
  const removed = existed ? `Removed ${path}. Restart ${host.name}.` : `There is nothing to remove at ${path}.`;
  const installed = `Wrote ${path}. From its next start, ${host.name} has watches and tree monitors ${scope}.`;
  print(flags, { host: id, path, installed: !flags.remove }, flags.remove ? removed : installed);
  if (flags.remove) return;

  const tell = (text: string): void => (flags.json ? printToStderr(text) : print(flags, undefined, text));
  const advice = await host.advice?.(target);
  if (advice) tell(advice);

  const { ok, note } = raiseLimits(findHome());
  if (note) (ok ? tell : printToStderr)(note);
}

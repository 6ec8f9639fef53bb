import { execFile } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { shellWord } from '../../../libs/shared/platform/text/shell-word.ts';
import { adapterFiles, foreignPath, textOf } from '../install/adapter-files.ts';
import { pathsOf } from '../install/change-adapter.ts';
import type { Host, Target } from '../install/host.ts';
import { HOST_IDS, HOSTS, type HostId } from '../install/hosts.ts';
import { launcherCommand, nodesFor } from '../install/launcher.ts';
import { readRecord } from '../install/record.ts';
import { THIS_RUNTIME } from '../install/runtime.ts';
import { targetOf } from '../install/target.ts';
import { type Finding, fault, note, ok } from './finding.ts';

const FIND_TIMEOUT_MS = 10_000;

/** Nothing, for a host that is not installed for the user or for this folder. */
export async function checkHost(id: HostId): Promise<Finding[]> {
  const host = await HOSTS[id]();
  const findings: Finding[] = [];

  for (const target of installedTargets(id, host)) {
    const foreign = foreignPath(host, target);
    if (foreign) {
      const fix = `mv ${shellWord(foreign)} <elsewhere> && ${target.installCommand}`;
      findings.push(fault(`${foreign} was not written by "wakeful install".`, fix));
      continue;
    }

    findings.push(await checkAdapter(host, target));
    const undone = await host.config?.check(target);
    if (undone) findings.push(fault(undone, target.installCommand));
    for (const { text, fix, isNote } of (await host.check?.(target)) ?? []) {
      findings.push(isNote ? note(text, fix) : fault(text, fix ?? target.installCommand));
    }
  }
  // A setting of the host's is found for both targets.
  return [...new Map(findings.map((finding) => [finding.text, finding])).values()];
}

/** The names of those that are installed for the user or for this folder. */
export async function installedHosts(): Promise<string[]> {
  const hosts = await Promise.all(HOST_IDS.map(async (id) => ({ id, host: await HOSTS[id]() })));
  return hosts.filter(({ id, host }) => installedTargets(id, host).length > 0).map(({ host }) => host.name);
}

function installedTargets(id: HostId, host: Host): Target[] {
  const [user, project] = [targetOf(id, host, false), targetOf(id, host, true)];
  // In the user's home folder, the two may be one.
  const targets = user.folder === project.folder ? [user] : [user, project];
  return targets.filter((target) => pathsOf(host, target).some(existsSync));
}

async function checkAdapter(host: Host, target: Target): Promise<Finding> {
  const { folder, installCommand: fix } = target;
  const record = readRecord(folder);
  if (!record) {
    return namesThisInstall(folder)
      ? note(`${folder} was written by an earlier version. It works until Node or Wakeful moves.`, fix)
      : fault(`${folder} does not point at this Node and this Wakeful.`, fix);
  }

  const changed = [...adapterFiles(host, target, record)].find(([path, text]) => textOf(path) !== text)?.[0];
  if (changed) return fault(`${changed} is not what this version writes.`, fix);

  // A project may have brought this folder with it, and then the Node that it records must not be run.
  if (target.forProject && nodesFor(record.node).some(isOtherNode)) {
    return record.main === THIS_RUNTIME.main
      ? note(`${folder} points at this install, through another Node that was not tried: ${record.node}.`, fix)
      : fault(`${folder} points at another install, at ${record.main}.`, fix);
  }

  const [node, main] = await runLauncher(folder);
  if (!main) return fault(`${folder} finds no Node or no Wakeful, so it guards nothing.`, fix);
  if (main !== THIS_RUNTIME.main) return fault(`${folder} points at another install, at ${main}.`, fix);
  if (node !== record.node || main !== record.main) {
    return note(`${folder} has lost its recorded paths. It finds this install, as long as PATH does.`, fix);
  }
  const needsTrust = target.forProject && !host.trustsEveryFolder;
  return ok(`${folder} points at this install${needsTrust ? `, once ${host.name} trusts this folder` : ''}.`);
}

function isOtherNode(path: string): boolean {
  return existsSync(path) && realpathSync(path) !== THIS_RUNTIME.node;
}

async function runLauncher(folder: string): Promise<string[]> {
  const [shell, ...args] = launcherCommand(folder);
  return promisify(execFile)(shell, [...args, '--find'], { timeout: FIND_TIMEOUT_MS }).then(
    ({ stdout }) => stdout.split('\n'),
    () => [],
  );
}

/** Before there was a launcher, the paths stood in the host's own files, as JSON strings. */
function namesThisInstall(folder: string): boolean {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const strings = names.flatMap((name) => textOf(join(folder, name))?.match(/"\/(?:[^"\\\n]|\\.)*"/g) ?? []);
  const dist = JSON.stringify(`${resolve(THIS_RUNTIME.main, '../../..')}/`).slice(0, -1);

  return strings.includes(JSON.stringify(THIS_RUNTIME.node)) && strings.some((text) => text.startsWith(dist));
}

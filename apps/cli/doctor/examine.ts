import { existsSync } from 'node:fs';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { within } from '../../../libs/shared/platform/time/repeat.ts';
import { Redactor } from '../../../libs/shared/redaction/redactor.ts';
import { secretsToHide } from '../../../libs/shared/redaction/secrets-to-hide.ts';
import { HOST_IDS } from '../install/hosts.ts';
import { checkConfig } from './check-config.ts';
import { checkHome } from './check-home.ts';
import { checkHost, installedHosts } from './check-hosts.ts';
import { checkMonitors } from './check-monitors.ts';
import { checkNode } from './check-node.ts';
import { checkNotify } from './check-notify.ts';
import { checkRedis } from './check-redis.ts';
import { checkSandbox } from './check-sandbox.ts';
import { checkService } from './check-service.ts';
import { checkUnit } from './check-unit.ts';
import { type Finding, fault, note } from './finding.ts';
import { findMonitorsHere, type MonitorsHere } from './monitors-here.ts';
import type { Situation } from './situation.ts';

const CHECK_TIMEOUT_MS = 20_000;

type Check = () => Finding[] | Promise<Finding[]>;

/** Runs every check at once. One that fails or hangs is a fault of its own, and hides no other. */
export async function examine(situation: Situation): Promise<(Finding & { check: string })[]> {
  const monitors = findMonitorsHere(situation);
  const checks: Record<string, Check> = {
    node: () => checkNode(),
    redis: () => checkRedis(situation),
    home: () => checkHome(situation),
    config: () => checkConfig(situation),
    service: () => checkService(situation),
    unit: () => checkUnit(situation),
    hosts: async () => checkForAnyHost(situation, await monitors),
    ...Object.fromEntries(HOST_IDS.map((id) => [id, () => checkHost(id)])),
    sandbox: () => checkSandbox(situation),
    notify: async () => checkNotify(situation, await monitors),
    monitors: async () => checkMonitors(situation, await monitors),
  };

  const redactor = redactorFor(situation);
  const results = Object.entries(checks).map(async ([check, run]) =>
    (await settle(run)).map((finding) => ({ check, ...finding, text: redactor.text(finding.text) })),
  );
  return (await Promise.all(results)).flat();
}

async function settle(check: Check): Promise<Finding[]> {
  const unchecked = (cause: string): Finding[] => [fault(`This could not be checked: ${cause}`, 'wakeful doctor')];
  const findings = (async () => check())().catch((error: unknown) => unchecked(errorMessage(error)));
  return (await within(CHECK_TIMEOUT_MS, findings)) ? findings : unchecked('no answer came in time.');
}

async function checkForAnyHost({ isElsewhere }: Situation, { applying }: MonitorsHere): Promise<Finding[]> {
  if ((await installedHosts()).length > 0) return [];

  const fix = `wakeful install <${HOST_IDS.join('|')}>`;
  // An app that has Wakeful as a library is a host too.
  const isNeeded = applying.some(({ path }) => path) && !isElsewhere && !existsSync('node_modules/wakeful');
  return [
    isNeeded ? fault('None is installed, so the monitors here guard nothing.', fix) : note('None is installed.', fix),
  ];
}

function redactorFor({ config, nextEnv }: Situation): Redactor {
  const webhooks = config.notify.flatMap((place) => (place.type === 'webhook' ? place.url : []));
  return new Redactor(secretsToHide({ config, ownSecrets: webhooks }, { env: nextEnv }));
}

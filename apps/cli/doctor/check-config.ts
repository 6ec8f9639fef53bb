import { existsSync } from 'node:fs';
import { shellWord } from '../../../libs/shared/platform/text/shell-word.ts';
import { type Finding, fault, note, ok } from './finding.ts';
import { edit, elsewhere, REINSTALL, RESTART } from './fixes.ts';
import { answerOf, type Situation } from './situation.ts';

export async function checkConfig(situation: Situation): Promise<Finding[]> {
  const { config, configFile, unreadable, isElsewhere, local, unit, home } = situation;
  const live = (await answerOf(situation))?.status.parts.config;
  if (isElsewhere) {
    return [live ? fault(live.detail, elsewhere(RESTART)) : note('The service at WAKEFUL_URL has its own config.')];
  }
  if (unreadable.config) {
    return [fault(`${unreadable.config} The other checks took the defaults.`, edit(configFile))];
  }

  const findings = [ok(existsSync(configFile) ? `${configFile}.` : `There is no ${configFile}, so the defaults hold.`)];
  if (local?.launch && (local.launch.config ?? home.config) !== configFile) {
    const fix = `${unit ? REINSTALL : RESTART} --config ${shellWord(configFile)}`;
    findings.push(fault(`The running service has ${local.launch.config ?? home.config} in its place.`, fix));
  } else if (live?.needsRestart.length) findings.push(fault(live.detail, RESTART));

  if (!config.monitors.enabled || !config.processJobs.enabled) {
    findings.push(note('It turns watches off, with monitors.enabled or processJobs.enabled.', edit(configFile)));
  }
  return findings;
}

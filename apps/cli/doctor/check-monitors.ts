import { providersOf } from '../../../libs/shared/config/providers.ts';
import { describeFileError } from '../../../libs/shared/contract/describe-file-error.ts';
import type { Definition } from '../../../libs/shared/monitors/definition.ts';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { shellWord } from '../../../libs/shared/platform/text/shell-word.ts';
import { chooseModel } from '../../tree-monitor-worker/models/model.ts';
import { installedHosts } from './check-hosts.ts';
import { type Finding, fault, note, ok } from './finding.ts';
import { edit } from './fixes.ts';
import type { MonitorsHere } from './monitors-here.ts';
import { provideVariable, serviceVariables } from './service-variables.ts';
import { answerOf, type Situation } from './situation.ts';

type Applying = MonitorsHere['applying'][number];

export async function checkMonitors(situation: Situation, here: MonitorsHere): Promise<Finding[]> {
  const hosts = await installedHosts();
  const findings = [
    ...here.errors.map((error) => fault(describeFileError(error), edit(error.path))),
    ...here.applying.flatMap((monitor) => checkMonitor(situation, monitor, here, hosts)),
    ...(await failingNow(situation)),
  ];
  const none = note(`There are none in ${here.folders.join(' or ')}.`, 'wakeful monitors add danger-guard');
  return findings.length > 0 ? findings : [none];
}

function checkMonitor(situation: Situation, monitor: Applying, { warnings }: MonitorsHere, hosts: string[]): Finding[] {
  const { config, configFile, target, isElsewhere } = situation;
  const { path, definition, isPaused } = monitor;
  const { name } = definition;
  const change = path ? edit(path) : `wakeful monitors cancel ${name}`;

  if (!definition.enabled) return [note(`${name} is turned off.`)];
  if (isPaused) return [note(`${name} is paused.`, `wakeful monitors resume ${name}`)];
  if (path && target && !target.isLocal) {
    const text = `${name} does not run: a service on another computer is not sent ${path}.`;
    return [fault(text, 'unset WAKEFUL_URL')];
  }
  if (!config.monitor.enabled && !isElsewhere) {
    return [fault(`${name} does not run, since monitor.enabled is false. Set that to true.`, edit(configFile))];
  }

  // The warnings about models and the config take this shell and this home for the service's.
  const blind = warnings
    .filter((warning) => warning.path === path && !['model_unavailable', 'monitors_disabled'].includes(warning.code))
    .map(({ code, message }) => {
      // A pattern for one host's tool is blind in the others, which the user may not have.
      const matters = code !== 'tool_case' || hosts.some((host) => message.startsWith(`It is blind in ${host}.`));
      return (matters ? fault : note)(`${name}: ${message}`, change);
    });
  const shadow = definition.shadow ? [note(`${name} is a shadow, and only records what it would do.`)] : [];
  return [checkModel(situation, definition, change), ...blind, ...shadow];
}

function checkModel(situation: Situation, { name, then, qualifier, model: own }: Definition, change: string): Finding {
  if (then && !qualifier) return ok(`${name} needs no model.`);

  const { config, isElsewhere, unreadable } = situation;
  const model = own ?? config.monitor.default_model;
  if (isElsewhere) return note(`${name} needs a model, whose key only the service at WAKEFUL_URL knows.`);
  if (unreadable.config) return note(`${name} needs a model, which cannot be checked without the config.`);

  const { env, whose } = serviceVariables(situation);
  const providers = providersOf(config, env);
  if (!model) {
    const usable = [...providers].filter(([, { apiKeyEnv }]) => !apiKeyEnv || env[apiKeyEnv]?.trim());
    return usable.length > 0
      ? note(`${name} takes the conversation's model, which must be one of ${usable.map(([id]) => id).join(' or ')}.`)
      : fault(
          `${name} takes the conversation's model, and ${whose} has no provider's key.`,
          provideVariable(situation, 'ANTHROPIC_API_KEY'),
        );
  }

  try {
    const { apiKeyEnv } = chooseModel(config, model, env);
    return ok(`${name} asks ${model}${apiKeyEnv ? `, and ${whose} has ${apiKeyEnv}` : ''}.`);
  } catch (error) {
    const key = providers.get(/^([^/]+)\/./.exec(model)?.[1] ?? '')?.apiKeyEnv;
    return key
      ? fault(`${name} asks ${model}, and ${whose} does not have ${key}.`, provideVariable(situation, key))
      : fault(`${name}: ${errorMessage(error)}`, own ? change : edit(situation.configFile));
  }
}

/** No model is called from here, so only a conversation shows that a provider refuses a key. */
async function failingNow(situation: Situation): Promise<Finding[]> {
  const answer = await answerOf(situation);
  if (!answer?.status.parts.redis.ok) return [];

  return (await answer.operator.getOverview()).attention.monitors.flatMap(({ name, conversationId, lastError }) => {
    const show = `wakeful monitors get ${name} --conversation ${shellWord(conversationId ?? '')}`;
    return lastError && conversationId ? note(`${name} is failing in a conversation: ${lastError.message}`, show) : [];
  });
}

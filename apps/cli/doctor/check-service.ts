import { type Status, WakefulError } from '../../../libs/client/index.ts';
import { errorMessage } from '../../../libs/shared/platform/errors/system-error.ts';
import { holdersOf } from '../../../libs/shared/platform/home/lock.ts';
import { VERSION } from '../../../libs/shared/platform/version.ts';
import { thisBuild } from '../service/detach.ts';
import { findKeepers, runningIn } from '../service/keepers.ts';
import { refuseIfInOtherNamespace } from '../service/other-namespace.ts';
import type { LocalService } from '../service/service-file.ts';
import { describeUnattended } from '../terminal/durable-watches.ts';
import { type Finding, fault, note, ok } from './finding.ts';
import { elsewhere, OTHER_HOME, REINSTALL, RESTART } from './fixes.ts';
import type { Situation } from './situation.ts';

const OTHER_URL = 'export WAKEFUL_URL=<address>  # or, for a service here: unset WAKEFUL_URL';

export async function checkService(situation: Situation): Promise<Finding[]> {
  const { target, unreadable, isElsewhere } = situation;
  if (unreadable.url) return [fault(unreadable.url, OTHER_URL)];

  const answer = await situation.answer;
  if (!answer || !target) return [await checkStopped(situation)];
  if (answer instanceof Error) return [describeSilence(answer, situation)];

  const { api, watcher, wake, treeMonitor, redis } = answer.status.parts;
  const down = Object.entries(redis.ok ? { api, watcher, wake, treeMonitor } : {})
    .filter(([, part]) => !part.ok)
    .map(([name, { detail }]) => {
      const role = /`(wakeful run [\w-]+)`/.exec(detail)?.[1];
      return fault(`Its part "${name}" is down: ${detail}.`, isElsewhere ? elsewhere(role ?? RESTART) : RESTART);
    });
  return [checkVersion(situation, target.url, answer.status), ...down];
}

function checkVersion({ local, unit, isElsewhere }: Situation, url: string, { version }: Status): Finding {
  const found = `${version ? `Version ${version}` : 'An earlier version'} runs at ${url}`;
  const fix = unit ? REINSTALL : RESTART;
  if (version !== VERSION) {
    // A fleet is upgraded one process at a time.
    const text = `${found}, and this is ${VERSION}.`;
    return isElsewhere ? note(text) : fault(text, fix);
  }
  return local && local.launch?.build !== thisBuild()
    ? fault(`${found}, from another install or from files that have been replaced since.`, fix)
    : ok(`${found}.`);
}

function describeSilence(error: Error, { isElsewhere, local }: Situation): Finding {
  const code = error instanceof WakefulError ? error.code : undefined;
  if (code === 'unreachable' || code === 'unexpected_answer') {
    return fault(error.message, isElsewhere ? OTHER_URL : RESTART);
  }

  // Hosts in this shell rightly have the host token.
  if (error instanceof WakefulError && error.status === 403 && process.env.WAKEFUL_TOKEN) {
    return note(
      `It answers, but tells its health to the operator alone. ${error.message}`,
      'export WAKEFUL_TOKEN=<token>',
    );
  }
  if (isElsewhere) return fault(error.message, 'export WAKEFUL_TOKEN=<token>');
  return fault(error.message, fixForRefusal(local));
}

/** This shell has a token or a secret that is not the service's. */
function fixForRefusal(service: LocalService | undefined): string {
  if (process.env.WAKEFUL_TOKEN) return 'unset WAKEFUL_TOKEN';
  if (service?.launch?.variables.includes('WAKEFUL_SECRET')) return 'export WAKEFUL_SECRET=<value>';
  return process.env.WAKEFUL_SECRET ? 'unset WAKEFUL_SECRET' : RESTART;
}

async function checkStopped({ home, unit, unreadable }: Situation): Promise<Finding> {
  if (unreadable.service) return note('Whether one runs is not known, since its file in the home cannot be read.');
  try {
    await refuseIfInOtherNamespace(home);
  } catch (error) {
    return fault(errorMessage(error), OTHER_HOME);
  }

  if ((await holdersOf(home.serviceLock)).length > 0) {
    return fault('It is starting or stopping. If that lasts, it is stuck.', RESTART);
  }

  const keepers = await findKeepers(home);
  if (runningIn(keepers).length > 0) return fault(describeUnattended(keepers), RESTART);
  return unit
    ? fault(`${unit.manager.name} should run it, and it is not running.`, REINSTALL)
    : note('None runs. An agent host starts one, with the variables of its own shell.', 'wakeful up --detach');
}

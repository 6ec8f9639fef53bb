import type { Backend } from '../../../libs/shared/backend/backend.ts';
import { slackVariables } from '../../../libs/shared/config/notify-schema.ts';
import { providerKeyNames } from '../../../libs/shared/config/providers.ts';
import type { LinePatterns } from '../../../libs/shared/contract/line-patterns.ts';
import type { Home } from '../../../libs/shared/platform/home/home.ts';
import { identify, type ProcessIdentity } from '../../../libs/shared/platform/processes/identity.ts';
import { secretsToHide } from '../../../libs/shared/redaction/secrets-to-hide.ts';
import type { StartOrder } from '../../../libs/shared/watches/places.ts';
import type { KeepingPlan } from '../output/kept/kept-output.ts';
import { commandEnvironment, without } from '../processes/environment.ts';
import { Refusal } from '../processes/refusal.ts';
import type { ShellOptions } from '../processes/spawn-shell.ts';
import { TERMINAL_VARIABLES } from '../processes/terminal.ts';
import { findWorkdir } from '../processes/workdir.ts';
import { planSandbox } from '../sandbox/plan-sandbox.ts';

/** All that it takes to run a command and read it. It is plain data, so that it can be handed to the keeper. */
export interface LaunchPlan {
  shell: ShellOptions;
  patterns: LinePatterns;
  knownSecrets: string[];
  /** The process of `while_pid`. */
  source?: ProcessIdentity;
  /** Absent where no output is kept. */
  keeping?: KeepingPlan;
}

/** Checks an order against this machine. Throws a `Refusal` for what the caller can mend. */
export async function planLaunch(backend: Backend, home: Home, id: string, order: StartOrder): Promise<LaunchPlan> {
  const { command, pty, opensStdin, whilePid, patterns } = order;
  const source = whilePid === undefined ? undefined : findSource(whilePid);

  const { service, conversation, host } = order.sandbox;
  const sandbox = await planSandbox([backend.config.sandbox, service], conversation, home.folder, host);
  const cwd = await findWorkdir(order, sandbox);

  const given = order.env ?? without(process.env, providerKeyNames(backend.config));
  const inherited = without(given, slackVariables(backend.config.notify));
  const secrets = { values: backend.ownSecrets, redisUrl: process.env.REDIS_URL || undefined };
  const env = commandEnvironment({ ...inherited, ...(pty && TERMINAL_VARIABLES) }, id, secrets);

  return {
    shell: { command, cwd, env, pty, opensStdin, sandbox },
    patterns,
    source,
    knownSecrets: secretsToHide(backend, order),
  };
}

function findSource(pid: number): ProcessIdentity {
  const source = identify(pid);
  if (source) return source;

  const message = `"while_pid" is ${pid}, and no such process runs on this machine. If it has ended, read its log as it is.`;
  throw new Refusal('monitor_invalid', message);
}

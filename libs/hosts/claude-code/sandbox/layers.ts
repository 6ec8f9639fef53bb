import { z } from 'zod';
import type { Settings } from '../settings.ts';

const strings = z.array(z.string()).default([]);
const ignored = z.unknown().optional();

// A key that is not listed here may be a limit, and is refused. The ignored ones can only allow what a watch is denied.
const sandboxSchema = z.strictObject({
  enabled: z.boolean().optional(),
  filesystem: z
    .strictObject({
      allowWrite: strings,
      denyWrite: strings,
      allowRead: strings,
      denyRead: strings,
      allowManagedReadPathsOnly: ignored,
      disabled: ignored,
    })
    .prefault({}),
  credentials: z
    .strictObject({
      files: z.array(z.object({ path: z.string() })).default([]),
      envVars: z.array(z.object({ name: z.string() })).default([]),
      preset: z.enum(['standard', 'none']).optional(),
      allowPlaintextInject: ignored,
      awsPairs: ignored,
      sigv4: ignored,
    })
    .prefault({}),
  excludedCommands: strings,
  // No rule for the network can be stricter than having none.
  network: ignored,
  allowAppleEvents: ignored,
  allowNestedUserNamespaces: ignored,
  allowUnsandboxedCommands: ignored,
  autoAllowBashIfSandboxed: ignored,
  bwrapPath: ignored,
  enabledPlatforms: ignored,
  enableWeakerNestedSandbox: ignored,
  enableWeakerNetworkIsolation: ignored,
  failIfUnavailable: ignored,
  ignoreViolations: ignored,
  ripgrep: ignored,
  socatPath: ignored,
  windows: ignored,
});

const limitsSchema = z.object({
  sandbox: sandboxSchema.prefault({}),
  permissions: z
    .object({
      allow: strings,
      deny: strings,
      additionalDirectories: strings,
      workingDirectoriesExclude: z.undefined({ error: 'a watch has no such limit' }).optional(),
    })
    .prefault({}),
  env: z.object({ HOME: z.undefined({ error: 'it hides what "~" stands for' }).optional() }).optional(),
});

export type Limits = z.output<typeof limitsSchema>;

/** One settings file, or the value of one flag. */
export interface Layer {
  source: 'user' | 'project' | 'managed' | 'flag';
  /** Undefined for JSON in a flag. */
  path?: string;
  /** Claude Code may hold any of these. */
  versions: Settings[];
}

/** What each version says of the sandbox. Throws for a setting that cannot be mapped. */
export function limitsOf({ path = 'the settings of a flag', versions }: Layer): Limits[] {
  return versions.map((settings) => {
    const checked = limitsSchema.safeParse(settings);
    if (checked.success) return checked.data;

    const [issue] = checked.error.issues;
    const keys = [...(issue?.path ?? []), ...(issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])];
    const cause = issue?.code === 'unrecognized_keys' ? 'a setting that it does not know' : issue?.message;
    throw new Error(
      `Wakeful cannot apply ${JSON.stringify(keys.join('.'))} in ${path} (${cause}). Change it, or use Bash`,
    );
  });
}

import { z } from 'zod';
import { absolutePath, systemText } from './fields.ts';

const MAX_WRAPPER_WORDS = 100;
const MAX_WRAPPER_WORD_BYTES = 65_536;

const paths = z.array(absolutePath).max(1_000).optional();

export const hostSandboxSchema = z
  .strictObject({
    readableRoots: paths.describe("What may be read, besides the system's folders. Default: everything."),
    writableRoots: paths.describe('What may be read and written. Default: nothing.'),
    denyWrite: paths.describe(
      'What may not be written or created. Beside one that is not a folder, nothing can be created, removed or renamed.',
    ),
    denyRead: paths.describe('What may be neither read nor written, if it exists as the watch starts.'),
    allowRead: paths.describe('Exceptions inside denyRead. The longer path decides, and denyRead on a tie.'),
    network: z.enum(['none', 'all']).optional().describe('Default: none.'),
    wrapper: z
      .array(systemText(MAX_WRAPPER_WORD_BYTES))
      .min(1)
      .max(MAX_WRAPPER_WORDS)
      .optional()
      .describe(
        "Alone, in place of the other keys: the host's own sandbox, as a command that runs the words after it.",
      ),
    denyUserNamespaces: z.boolean().optional().describe('The command cannot make a user namespace. Default: false.'),
  })
  .refine((rules) => !rules.wrapper || Object.keys(rules).length === 1, 'must have either "wrapper" or the other keys')
  .meta({ id: 'HostSandbox' });

/** The limits of an agent host's own shell, for one watch. They only tighten the config's and the conversation's. */
export type HostSandbox = z.output<typeof hostSandboxSchema>;

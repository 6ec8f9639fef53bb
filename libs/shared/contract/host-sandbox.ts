import { z } from 'zod';
import { absolutePath } from './fields.ts';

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
    denyUserNamespaces: z.boolean().optional().describe('The command cannot make a user namespace. Default: false.'),
  })
  .meta({ id: 'HostSandbox' });

/** The limits of an agent host's own shell, for one watch. They only tighten the config's and the conversation's. */
export type HostSandbox = z.output<typeof hostSandboxSchema>;

import type { Conversation } from '../../../libs/client/index.ts';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { WATCH_VARIABLE } from '../../watcher-worker/processes/environment.ts';
import { theOnly } from '../service/name-conversation.ts';
import { findConversations, withOperator } from '../service/with-operator.ts';
import { type Format, print } from '../terminal/print.ts';

export async function release(name: string | undefined, format: Format): Promise<void> {
  // An agent could start a watch that releases it later.
  if (process.env[WATCH_VARIABLE]) throw new Failure('A watch may not release a hold. A person must run this.');

  await withOperator(async (client) => {
    const named = await findConversations(client, name);
    const held = theOnly(
      named.filter(({ hold }) => hold),
      'are held. Name one',
    );

    if (name !== undefined && named.length === 0)
      throw new Failure('There is no such conversation. Leave it out to release the only held one.');
    if (!held)
      throw new Failure(name === undefined ? 'No conversation is held.' : `It is not held: it is ${named[0]?.state}.`);

    print(format, await client.releaseConversation(held.id), `Released ${describe(held)}.`);
  });
}

function describe({ id, label, workspace, hold }: Conversation): string {
  return `${id} (${[label ?? workspace, `held by ${hold?.monitor}`].filter(Boolean).join(', ')})`;
}

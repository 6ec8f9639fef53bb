import { realpathSync } from 'node:fs';
import type { Conversation } from '../../../libs/client/index.ts';
import { Failure } from '../../../libs/shared/platform/errors/failure.ts';
import { nameOf, theOnly } from '../service/name-conversation.ts';
import { findConversations, withOperator } from '../service/with-operator.ts';
import { type Format, print } from '../terminal/print.ts';

// 1 is a failure of the command itself.
const EXIT_CODES = { ok: 0, held: 3, terminated: 4 };

/** For a script whose agent host exits 0 whatever happened. Gives the exit code. */
export function showOutcome(name: string | undefined, format: Format): Promise<number> {
  return withOperator(async (client) => {
    const here = realpathSync('.');
    const isHere = ({ workspace, treeMonitors, gatesOnly }: Conversation): boolean =>
      treeMonitors && !gatesOnly && workspace === here;
    const found = await findConversations(client, name);
    const conversation = name === undefined ? found.find(isHere) : theOnly(found);
    if (!conversation) {
      throw new Failure(
        name === undefined ? 'No conversation has run in this folder. Name one.' : 'There is no such conversation.',
      );
    }

    const { id, hold, result } = conversation;
    const outcome = (result && 'terminated') ?? (hold && 'held') ?? 'ok';
    const { monitor, message } = result ?? hold ?? {};
    const text = monitor ? `was ${outcome} by ${monitor}. ${message}` : 'was neither held nor terminated.';
    print(format, { conversationId: id, outcome, monitor, message }, `${nameOf(conversation)} ${text}`);
    return EXIT_CODES[outcome];
  });
}

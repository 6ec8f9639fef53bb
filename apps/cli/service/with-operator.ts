import { type Conversation, OperatorClient, type Page } from '../../../libs/client/index.ts';
import { findHome } from '../../../libs/shared/platform/home/home.ts';
import { access, findTarget, namedTarget, ownToken } from './locate.ts';
import { named } from './name-conversation.ts';
import { useService } from './transient-service.ts';

const TIMEOUT_MS = 10_000;
const PAGE_SIZE = 1_000;

/** For the service that is running. */
export async function connectAsOperator(): Promise<OperatorClient> {
  const home = findHome();
  const target = await findTarget(home);
  return new OperatorClient({ ...access(target, () => ownToken(home, 'operator')), timeoutMs: TIMEOUT_MS });
}

/** For what is stored, which may be asked about after the service has stopped. It then runs for this alone. */
export async function withService<Result>(use: () => Promise<Result>): Promise<Result> {
  const local = namedTarget() ? undefined : await useService(findHome());
  try {
    return await use();
  } finally {
    await local?.leave();
  }
}

export function withOperator<Result>(use: (client: OperatorClient) => Promise<Result>): Promise<Result> {
  return withService(async () => use(await connectAsOperator()));
}

export async function everyItem<Item>(
  list: (page: { limit: number; cursor?: string }) => Promise<Page<Item>>,
): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page = await list({ limit: PAGE_SIZE, cursor });
    items.push(...page.items);
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return items;
}

/** Newest first: those that a name fits, or all. */
export async function findConversations(client: OperatorClient, name: string | undefined): Promise<Conversation[]> {
  const all = await everyItem((page) => client.listConversations(page));
  return name === undefined ? all : named(all, name);
}

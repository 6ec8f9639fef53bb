const TIMEOUT_MS = 5_000;

export type Query = Record<string, string | number | null | undefined>;

/** The service answered, and said no. */
export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

let clockOffsetMs = 0;

/** The service's time, which a browser's own clock may be far from. */
export function now(): number {
  return Date.now() + clockOffsetMs;
}

export function setClock(time: string): void {
  clockOffsetMs = Date.parse(time) - Date.now();
}

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** The console only ever reads. The browser adds the cookie. */
export async function read<Answer>(path: string, query?: Query): Promise<Answer> {
  const response = await fetch(withQuery(path, query), { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const answer = await response.json();
  if (!response.ok) throw new Refused(response.status, answer.error.message);
  return answer;
}

/** One page. A filtered list may give short ones on the way, which are joined. */
export async function readPage<Item>(
  path: string,
  query: Query & { limit: number },
): Promise<{ items: Item[]; nextCursor: string | null }> {
  const items: Item[] = [];
  for (let { cursor } = query; ; ) {
    const page = await read<{ items: Item[]; nextCursor: string | null }>(path, {
      ...query,
      cursor,
      limit: query.limit - items.length,
    });
    items.push(...page.items);
    cursor = page.nextCursor;
    if (cursor === null || items.length === query.limit) return { items, nextCursor: cursor };
  }
}
